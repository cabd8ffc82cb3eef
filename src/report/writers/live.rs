//! The lines of `watch`.

use super::metrics::{self, CHANNEL, Moment, OF_REFERENCE, Row, rounded};
use crate::record::{Channel, Domain, SocketTraffic, Source, word};
use crate::report::wording::{cell, share_cell};
use anyhow::Result;
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum LineFormat {
    Table,
    Csv,
    /// One object in each line
    Json,
    /// For node_exporter's textfile collector
    Prometheus,
    /// InfluxDB's line protocol, with ClusterCockpit's names
    Influx,
}

/// One socket in one interval.
#[derive(serde::Serialize)]
pub struct TrafficRow {
    /// From the start to the interval's end.
    pub seconds: f64,
    #[serde(flatten)]
    pub traffic: SocketTraffic,
    pub reference_share: Option<f64>,
    pub source: Source,
    pub channels: Vec<Channel>,
    #[serde(serialize_with = "in_rfc3339")]
    pub time: SystemTime,
    pub host: String,
}

fn in_rfc3339<S: serde::Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

fn aligned(cells: [&str; 9]) -> String {
    cells.map(|cell| format!("{cell:>13}")).concat() + "\n"
}

impl TrafficRow {
    fn rounded(mut self) -> Self {
        let SocketTraffic { total_gbs, read_gbs, write_gbs, hbm_gbs, link_gbs, .. } = &mut self.traffic;
        let rates = [total_gbs, read_gbs, write_gbs, hbm_gbs, link_gbs, &mut self.reference_share];
        let all = rates.into_iter().chain(self.channels.iter_mut().map(|channel| &mut channel.gbs)).flatten();
        all.chain([&mut self.seconds]).for_each(|value| *value = rounded(*value));
        self
    }

    fn rates(&self) -> [Option<f64>; 5] {
        let SocketTraffic { total_gbs, read_gbs, write_gbs, hbm_gbs, link_gbs, .. } = self.traffic;
        [total_gbs, read_gbs, write_gbs, hbm_gbs, link_gbs]
    }

    fn in_table(&self) -> String {
        let [total, read, write, hbm, links] = self.rates().map(cell);
        let time = humantime::format_rfc3339_seconds(self.time).to_string();
        let (seconds, socket) = (format!("{:.1}", self.seconds), self.traffic.socket.to_string());
        let share = share_cell(self.reference_share);
        let line = aligned([&time[11..19], &seconds, &socket, &total, &read, &write, &hbm, &links, &share]);
        self.channels
            .iter()
            .fold(line, |text, channel| format!("{text}{:>39}{:>13}\n", channel.name, cell(channel.gbs)))
    }

    fn in_csv(&self) -> Result<String> {
        let (mut writer, socket) = (csv::Writer::from_writer(Vec::new()), self.traffic.socket);
        let origin = (
            word(self.source),
            humantime::format_rfc3339_millis(self.time).to_string(),
            super::csv::as_text(&self.host),
        );
        writer.serialize((self.seconds, socket, "", self.rates(), self.reference_share, &origin))?;
        for channel in &self.channels {
            writer.serialize((
                self.seconds,
                socket,
                &channel.name,
                [channel.gbs, None, None, None, None, None],
                &origin,
            ))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    fn metrics(&self) -> Vec<Row> {
        let moment = Moment {
            host: &self.host,
            seconds: self.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64(),
        };
        let (source, socket) = (word(self.source), Domain::Socket(self.traffic.socket));
        let channel = |it: &Channel| Some(moment.row(CHANNEL, socket, &source, it.gbs)?.with("channel", &it.name));
        let mut rows = moment.traffic(&self.traffic, &source);
        rows.extend(moment.row(OF_REFERENCE, socket, &source, self.reference_share));
        rows.extend(self.channels.iter().filter_map(channel));
        rows
    }
}

impl LineFormat {
    pub fn header(self) -> String {
        match self {
            Self::Table => aligned(["Time, UTC", "Seconds", "Socket", "Total GB/s", "Read", "Write", "HBM", "Links", "Of reference"]),
            Self::Csv => {
                "seconds,socket,channel,total_gbs,read_gbs,write_gbs,hbm_gbs,link_gbs,reference_share,source,time,host\n".into()
            }
            Self::Json | Self::Prometheus | Self::Influx => String::new(),
        }
    }

    /// The rows of one interval.
    pub fn write(self, rows: Vec<TrafficRow>, cluster: Option<&str>) -> Result<String> {
        let rows = Vec::from_iter(rows.into_iter().map(TrafficRow::rounded));
        let metrics = || Vec::from_iter(rows.iter().flat_map(TrafficRow::metrics));
        match self {
            Self::Table => Ok(rows.iter().map(TrafficRow::in_table).collect()),
            Self::Csv => rows.iter().map(TrafficRow::in_csv).collect(),
            Self::Json => rows.iter().map(|row| Ok(serde_json::to_string(row)? + "\n")).collect(),
            Self::Prometheus => Ok(metrics::prometheus(&metrics(), "traffic_timestamp_seconds")),
            Self::Influx => Ok(metrics::influx(&metrics(), cluster)),
        }
    }
}
