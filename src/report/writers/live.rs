//! The lines of `watch`.

use crate::record::{Channel, SocketTraffic, Source, word};
use crate::report::wording::{cell, share_cell};
use anyhow::Result;

#[derive(Clone, Copy)]
pub enum LineFormat {
    Table,
    Csv,
    JsonLines,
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
}

fn aligned(cells: [&str; 8]) -> String {
    cells.map(|cell| format!("{cell:>13}")).concat() + "\n"
}

impl LineFormat {
    pub fn header(self) -> String {
        match self {
            Self::Table => {
                aligned(["Seconds", "Socket", "Total GB/s", "Read", "Write", "HBM", "Links", "Of reference"])
            }
            Self::Csv => {
                "seconds,socket,channel,total_gbs,read_gbs,write_gbs,hbm_gbs,link_gbs,reference_share,source\n".into()
            }
            Self::JsonLines => String::new(),
        }
    }

    pub fn line(self, row: &TrafficRow) -> Result<String> {
        let SocketTraffic { socket, total_gbs, read_gbs, write_gbs, hbm_gbs, link_gbs } = row.traffic;
        let rates = [total_gbs, read_gbs, write_gbs, hbm_gbs, link_gbs];
        Ok(match self {
            Self::JsonLines => serde_json::to_string(row)? + "\n",
            Self::Table => {
                let [total, read, write, hbm, links] = rates.map(cell);
                let line = aligned([
                    &format!("{:.1}", row.seconds),
                    &socket.to_string(),
                    &total,
                    &read,
                    &write,
                    &hbm,
                    &links,
                    &share_cell(row.reference_share),
                ]);
                row.channels
                    .iter()
                    .fold(line, |text, channel| format!("{text}{:>26}{:>13}\n", channel.name, cell(channel.gbs)))
            }
            Self::Csv => {
                let mut writer = csv::Writer::from_writer(Vec::new());
                writer.serialize((row.seconds, socket, "", rates, row.reference_share, word(row.source)))?;
                for channel in &row.channels {
                    writer.serialize((
                        row.seconds,
                        socket,
                        &channel.name,
                        [channel.gbs, None, None, None, None, None],
                        word(row.source),
                    ))?;
                }
                String::from_utf8(writer.into_inner()?)?
            }
        })
    }
}
