//! Rows for monitoring systems, as Prometheus's text format and as InfluxDB's lines.

use crate::record::{Domain, Record, SocketTraffic, Verdict, word};
use crate::text::one_line;
use std::collections::BTreeMap;

/// The first line of every file in Prometheus's format.
pub const PROMETHEUS_START: &str = "# HELP memsat_";
/// Of every line for InfluxDB.
pub const INFLUX_START: &str = "mem_";

const RECORD_LABEL: &str = "record";
/// The labels that tell apart several values of one metric in one domain.
const SUBTYPE_LABELS: [&str; 2] = ["channel", "kernel"];

/// What a value is: its name for Prometheus, its name for InfluxDB, and its help.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Metric(&'static str, &'static str, &'static str);

const TRAFFIC: [Metric; 5] = [
    Metric("traffic_bytes_per_second", "bw", "Reads and writes of a socket's memory."),
    Metric("read_bytes_per_second", "bw_read", "Reads of a socket's memory."),
    Metric("write_bytes_per_second", "bw_write", "Writes to a socket's memory."),
    Metric("hbm_bytes_per_second", "bw_hbm", "The part of the traffic that went to HBM."),
    Metric("link_bytes_per_second", "bw_link", "Data sent to other sockets."),
];
pub const CHANNEL: Metric = Metric("channel_bytes_per_second", "bw_channel", "Traffic of one memory channel.");
pub const OF_REFERENCE: Metric = Metric("reference_ratio", "bw_of_reference", "Traffic over the socket's reference.");
const KERNEL: Metric = Metric("kernel_bytes_per_second", "bw_kernel", "A kernel's best rate, in STREAM's counting.");
const PEAK: Metric = Metric("peak_bytes_per_second", "bw_peak", "The theoretical peak of a socket's DIMMs.");
const OF_PEAK: Metric = Metric("peak_ratio", "bw_of_peak", "The best traffic of a kernel over that peak.");
const FULL_CORES: Metric = Metric("full_cores", "full_cores", "The fewest cores that fill the memory.");
const HEALTHY: Metric =
    Metric("healthy", "healthy", "1 if the health test passed, 0 for a fault; absent if not tested.");
const TESTED: Metric =
    Metric("health_tested", "health_tested", "0 if the health test gave no result, as on a busy node.");
const JOB: Metric = Metric("job_bytes_per_second", "bw_job", "A socket's mean traffic during a checked job.");
const JOB_LOADS: Metric =
    Metric("job_loaded_bytes_per_second", "bw_job_loaded", "What a checked job loads from memory.");
const SATURATED: Metric =
    Metric("job_saturated", "job_saturated", "1 if it saturated the memory; absent if inconclusive.");

pub struct Row {
    pub metric: Metric,
    pub host: String,
    pub domain: Domain,
    /// Among them is where the value came from.
    pub labels: Vec<(&'static str, String)>,
    /// Rates are in GB/s.
    pub value: f64,
    /// Since 1970.
    pub seconds: f64,
}

/// What the rows of one moment on one host share.
pub struct Moment<'a> {
    pub host: &'a str,
    pub seconds: f64,
}

impl Metric {
    fn is_rate(self) -> bool {
        self.0.ends_with("_per_second")
    }
}

impl Moment<'_> {
    pub fn row(&self, metric: Metric, domain: Domain, source: &str, value: Option<f64>) -> Option<Row> {
        let (host, labels) = (self.host.into(), vec![("source", source.into())]);
        Some(Row {
            metric,
            host,
            domain,
            labels,
            value: value.filter(|value| value.is_finite())?,
            seconds: self.seconds,
        })
    }

    pub fn traffic(&self, traffic: &SocketTraffic, source: &str) -> Vec<Row> {
        let rates = [traffic.total_gbs, traffic.read_gbs, traffic.write_gbs, traffic.hbm_gbs, traffic.link_gbs];
        let row = |(metric, gbs)| self.row(metric, Domain::Socket(traffic.socket), source, gbs);
        TRAFFIC.into_iter().zip(rates).filter_map(row).collect()
    }
}

impl Row {
    pub fn with(mut self, label: &'static str, value: &str) -> Self {
        self.labels.push((label, value.into()));
        self
    }

    fn place(&self) -> (&'static str, u32) {
        match self.domain {
            Domain::Node => ("node", 0),
            Domain::Socket(id) => ("socket", id),
            Domain::Numa(id) | Domain::Link(id) => ("memoryDomain", id),
        }
    }
}

/// With `timeline`, also a check's counted traffic at each of its moments.
pub fn of_record(record: &Record, timeline: bool) -> Vec<Row> {
    // The textfile collector takes a series from one file only.
    let kind = match (&record.check, &record.health) {
        (Some(_), _) => "check",
        (_, Some(_)) => "health",
        _ => "run",
    };
    values(record, timeline).into_iter().map(|row| row.with(RECORD_LABEL, kind)).collect()
}

fn values(record: &Record, timeline: bool) -> Vec<Row> {
    let created =
        humantime::parse_rfc3339(&record.created).ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let start = Moment { host: &record.machine.host, seconds: created.unwrap_or_default().as_secs_f64() };
    let source = |real: &str| if record.model.is_some() { "model".into() } else { real.to_string() };
    let (counted, timed) = (source(&record.counters.source.map_or(String::new(), word)), source("timed"));
    let mut rows = Vec::new();
    if let Some(check) = &record.check {
        for traffic in check.sockets.iter().map(|socket| &socket.traffic) {
            rows.extend(start.row(JOB, Domain::Socket(traffic.socket), &counted, traffic.total_gbs));
        }
        let loaded = check.estimate.as_ref().and_then(|estimate| estimate.loaded_gbs);
        rows.extend(start.row(JOB_LOADS, Domain::Node, &source("estimated"), loaded));
        let is_decided = check.verdict != Verdict::Inconclusive;
        let saturated = is_decided.then(|| f64::from(check.verdict == Verdict::Saturated));
        rows.extend(start.row(SATURATED, Domain::Node, &source("computed"), saturated));
        for sample in check.samples.iter().filter(|_| timeline) {
            let moment = Moment { seconds: start.seconds + sample.start_seconds + sample.seconds, ..start };
            rows.extend(sample.sockets.iter().flat_map(|socket| moment.traffic(&socket.traffic, &counted)));
        }
        return rows;
    }
    for reference in record.stream.iter().filter(|it| !it.domain.is_link() && it.flaws.is_empty()) {
        for result in ["copy", "triad", "load"].into_iter().filter_map(|kernel| reference.best(kernel)) {
            let row = start.row(KERNEL, reference.domain, &timed, Some(result.best_gbs));
            rows.extend(row.map(|row| row.with("kernel", &result.name)));
        }
    }
    for peak in &record.peak.sockets {
        let row = |(metric, value)| start.row(metric, Domain::Socket(peak.socket), &source("computed"), value);
        rows.extend([(PEAK, Some(peak.peak_gbs)), (OF_PEAK, peak.share)].into_iter().filter_map(row));
    }
    for entry in &record.summary.saturation {
        rows.extend(start.row(FULL_CORES, entry.domain, &timed, entry.whole.full_cores.map(|cores| cores as f64)));
    }
    if let Some(health) = &record.health {
        let values = [(HEALTHY, health.healthy), (TESTED, Some(health.healthy.is_some()))];
        rows.extend(
            values.into_iter().filter_map(|(metric, yes)| start.row(metric, Domain::Node, &timed, yes.map(f64::from))),
        );
    }
    rows
}

fn prometheus_label((name, value): (&str, &str)) -> String {
    format!("{name}=\"{}\"", one_line(value).replace('\\', "\\\\").replace('"', "\\\""))
}

/// The time and the value of each series of one metric, by its labels.
type Family = BTreeMap<String, (f64, f64)>;

/// A series may occur once, so the latest row wins. The textfile collector refuses timestamps, so time is a metric.
pub fn prometheus(rows: &[Row], time_name: &str) -> String {
    let mut families: BTreeMap<(&str, &str), Family> = BTreeMap::new();
    for row in rows {
        let domain = row.domain.to_string();
        let own = row.labels.iter().map(|(name, value)| (*name, value.as_str()));
        let labels = [("host", row.host.as_str()), ("domain", &domain)].into_iter().chain(own);
        let of_time = labels.clone().filter(|(name, _)| ["host", RECORD_LABEL].contains(name));
        let value = if row.metric.is_rate() { (row.value * 1e3).round() * 1e6 } else { rounded(row.value) };
        let series = [
            ((row.metric.0, row.metric.2), Vec::from_iter(labels.map(prometheus_label)), value),
            (
                (time_name, "When the values were measured."),
                of_time.map(prometheus_label).collect(),
                rounded(row.seconds),
            ),
        ];
        for (metric, labels, value) in series {
            let kept = families.entry(metric).or_default().entry(labels.join(",")).or_insert((row.seconds, value));
            if row.seconds >= kept.0 {
                *kept = (row.seconds, value);
            }
        }
    }
    let mut text = String::new();
    for ((name, help), family) in families {
        text += &format!("{PROMETHEUS_START}{name} {help}\n# TYPE memsat_{name} gauge\n");
        text.extend(family.iter().map(|(labels, (_, value))| format!("memsat_{name}{{{labels}}} {value}\n")));
    }
    text
}

/// To three decimals, which is more than any counter is good for.
pub fn rounded(value: f64) -> f64 {
    (1e3 * value).round() / 1e3
}

/// The protocol has no way to write a line break, an empty value or, in every place, a backslash.
fn influx_tag((name, value): (&str, &str)) -> String {
    let value = one_line(value).replace('\\', "_").replace(' ', "\\ ").replace(',', "\\,").replace('=', "\\=");
    format!(",{name}={}", if value.is_empty() { "unknown" } else { &value })
}

/// ClusterCockpit keeps a value by its cluster, host, type and subtype, and ignores every other tag.
fn influx_tags(row: &Row, cluster: Option<&str>) -> String {
    let (kind, id) = row.place();
    let id = id.to_string();
    let labels = row.labels.iter().map(|(name, value)| (*name, value.as_str()));
    let subtype = labels.clone().find(|(name, _)| SUBTYPE_LABELS.contains(name));
    let mut tags = match cluster {
        // It knows a host by the name without the domain.
        Some(cluster) => vec![("cluster", cluster), ("hostname", row.host.split('.').next().unwrap_or_default())],
        None => vec![("hostname", row.host.as_str())],
    };
    tags.push(("type", kind));
    // With an id it takes the node's value for one more part, and adds the sockets' to it. A subtype needs the id.
    if cluster.is_none() || row.domain != Domain::Node || subtype.is_some() {
        tags.push(("type-id", &id));
    }
    tags.extend(row.metric.is_rate().then_some(("unit", "GB/s")));
    tags.extend(labels);
    if let Some((name, value)) = subtype {
        tags.extend([("stype", name), ("stype-id", value)]);
    }
    tags.into_iter().map(influx_tag).collect()
}

/// One field named `value`, and the time in nanoseconds. With a cluster the lines are meant for ClusterCockpit.
pub fn influx(rows: &[Row], cluster: Option<&str>) -> String {
    let line = |row: &Row| {
        let tags = influx_tags(row, cluster);
        let millis = (1e3 * row.seconds) as u64;
        format!("{INFLUX_START}{}{tags} value={} {millis}000000\n", row.metric.1, rounded(row.value))
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where ClusterCockpit's store puts a line: the metric, and the path in its tree of clusters, hosts and parts.
    fn place_in_store(line: &str) -> String {
        let (metric, tags) = line.split(' ').next().unwrap().split_once(',').unwrap();
        let tags = BTreeMap::from_iter(tags.split(',').map(|tag| tag.split_once('=').unwrap()));
        let tag = |name| tags.get(name).copied().unwrap_or_default();
        let part = [tag("type"), tag("type-id")].concat().replace("node", "");
        let subtype = if part.is_empty() { String::new() } else { [tag("stype"), tag("stype-id")].concat() };
        [metric, tag("cluster"), tag("hostname"), &part, &subtype].join("/").trim_end_matches('/').into()
    }

    fn rows_of_each_shape() -> Vec<Row> {
        let moment = Moment { host: "n01.hpc.example.org", seconds: 1.0 };
        let row = |metric, domain| moment.row(metric, domain, "timed", Some(1.0)).unwrap();
        vec![
            row(FULL_CORES, Domain::Node),
            row(FULL_CORES, Domain::Socket(0)),
            row(FULL_CORES, Domain::Numa(0)),
            row(CHANNEL, Domain::Socket(1)).with("channel", "imc_0"),
            row(CHANNEL, Domain::Socket(1)).with("channel", "imc_1"),
            row(KERNEL, Domain::Node).with("kernel", "copy"),
            row(KERNEL, Domain::Node).with("kernel", "triad"),
        ]
    }

    #[test]
    fn clustercockpit_keeps_each_value_apart_and_under_the_short_host_name() {
        assert_eq!(
            Vec::from_iter(influx(&rows_of_each_shape(), Some("main")).lines().map(place_in_store)),
            [
                "mem_full_cores/main/n01",
                "mem_full_cores/main/n01/socket0",
                "mem_full_cores/main/n01/memoryDomain0",
                "mem_bw_channel/main/n01/socket1/channelimc_0",
                "mem_bw_channel/main/n01/socket1/channelimc_1",
                "mem_bw_kernel/main/n01/0/kernelcopy",
                "mem_bw_kernel/main/n01/0/kerneltriad",
            ]
        );
    }

    #[test]
    fn without_a_cluster_influxdb_gets_the_whole_host_name_and_every_tag() {
        let text = influx(&rows_of_each_shape(), None);
        assert!(text.lines().all(|line| line.contains(",hostname=n01.hpc.example.org,") && line.contains(",type-id=")));
        assert!(text.contains(",channel=imc_1,") && text.contains(",kernel=triad,"), "{text}");
    }

    #[test]
    fn a_hostile_host_stays_one_label_and_the_latest_row_wins() {
        let traffic = SocketTraffic { socket: 1, total_gbs: Some(12.345_678), ..SocketTraffic::default() };
        let at = |seconds| Moment { host: "a b,c=\"d\"}\nx\\", seconds }.traffic(&traffic, "controller");
        let rows = Vec::from_iter([at(2.5), at(1.0)].into_iter().flatten());
        let text = prometheus(&rows, "timestamp_seconds");
        assert_eq!(
            Vec::from_iter(text.lines().filter(|line| !line.starts_with('#'))),
            [
                r#"memsat_timestamp_seconds{host="a b,c=\"d\"} x\\"} 2.5"#,
                r#"memsat_traffic_bytes_per_second{host="a b,c=\"d\"} x\\",domain="socket1",source="controller"} 12346000000"#
            ]
        );
        assert_eq!(
            influx(&rows[..1], Some("c")),
            "mem_bw,cluster=c,hostname=a\\ b\\,c\\=\"d\"}\\ x_,type=socket,type-id=1,unit=GB/s,source=controller value=12.346 2500000000\n"
        );
    }
}
