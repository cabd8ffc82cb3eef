//! Conclusions as data. Each type here gets its words from a `Display` in `report::sentences`.

mod application;
mod changes;
mod counters;
mod curves;
mod dimms;
mod health;
mod warnings;

pub use application::*;
pub use changes::*;
pub use counters::*;
pub use curves::*;
pub use dimms::*;
pub use health::*;
pub use warnings::*;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;

/// A finding that JSON holds as its sentence. A loaded record has only the sentence, until it is derived again.
#[derive(Clone, Debug, PartialEq)]
pub enum Worded<T> {
    Found(T),
    Saved(String),
}

impl<T> Worded<T> {
    pub fn found(&self) -> Option<&T> {
        match self {
            Self::Found(finding) => Some(finding),
            Self::Saved(_) => None,
        }
    }
}

impl<T> Default for Worded<T> {
    fn default() -> Self {
        Self::Saved(String::new())
    }
}

impl<T> From<T> for Worded<T> {
    fn from(finding: T) -> Self {
        Self::Found(finding)
    }
}

impl<T: fmt::Display> fmt::Display for Worded<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Found(finding) => finding.fmt(formatter),
            Self::Saved(sentence) => formatter.write_str(sentence),
        }
    }
}

impl<T: fmt::Display> Serialize for Worded<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, T> Deserialize<'de> for Worded<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::Saved)
    }
}

#[cfg(test)]
impl<T> schemars::JsonSchema for Worded<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}
