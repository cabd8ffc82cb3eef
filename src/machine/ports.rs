//! InfiniBand and Ethernet port counters in sysfs.

use super::Root;

/// `ARPHRD_ETHER`. This leaves out loopback, and IP over InfiniBand, which its port already counts.
const ETHERNET: u32 = 1;

pub struct PortCounter {
    pub name: String,
    /// In each direction.
    pub link_gbs: Option<f64>,
    /// Received, then sent.
    files: [String; 2],
    bytes_per_count: u64,
}

impl PortCounter {
    /// Bytes received and sent so far.
    pub fn read(&self, root: &Root) -> Option<[u64; 2]> {
        let bytes = |file: &String| root.value::<u64>(file).map(|count| count.wrapping_mul(self.bytes_per_count));
        Some([bytes(&self.files[0])?, bytes(&self.files[1])?])
    }
}

/// The ports that are up.
pub fn discover(root: &Root) -> Vec<PortCounter> {
    let mut ports = Vec::new();
    for device in root.names("sys/class/infiniband") {
        for port in root.names(format!("sys/class/infiniband/{device}/ports")) {
            let dir = format!("sys/class/infiniband/{device}/ports/{port}");
            if root.text(format!("{dir}/state")).is_some_and(|state| state.contains("ACTIVE")) {
                let gigabits =
                    root.text(format!("{dir}/rate")).and_then(|rate| rate.split(' ').next()?.parse::<f64>().ok());
                let standard = ["rcv", "xmit"].map(|way| format!("{dir}/counters/port_{way}_data"));
                // Those hold octets divided by four, whatever the link's width. AWS's EFA has only counters of its own.
                let (files, bytes_per_count) = match root.text(&standard[0]) {
                    Some(_) => (standard, 4),
                    None => (["rx", "tx"].map(|way| format!("{dir}/hw_counters/{way}_bytes")), 1),
                };
                ports.push(PortCounter {
                    name: format!("{device}/{port}"),
                    link_gbs: gigabits.map(|rate| rate / 8.0).filter(|&rate| rate > 0.0),
                    files,
                    bytes_per_count,
                });
            }
        }
    }
    for name in root.names("sys/class/net") {
        let dir = format!("sys/class/net/{name}");
        if root.value(format!("{dir}/type")) == Some(ETHERNET) && root.value(format!("{dir}/carrier")) == Some(1) {
            let megabits = root.value::<u32>(format!("{dir}/speed")).filter(|&speed| speed > 0);
            let files = ["rx", "tx"].map(|way| format!("{dir}/statistics/{way}_bytes"));
            ports.push(PortCounter {
                name,
                link_gbs: megabits.map(|speed| f64::from(speed) / 8000.0),
                files,
                bytes_per_count: 1,
            });
        }
    }
    ports
}
