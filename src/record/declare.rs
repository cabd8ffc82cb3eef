//! The derives that all of the record's types share.

/// Declares the record's structs. A missing field takes its default, so that adding one breaks no saved record.
macro_rules! data {
    ($($(#[$meta:meta])* pub struct $name:ident $fields:tt)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(default)]
        $(#[$meta])*
        pub struct $name $fields
    )*};
}
pub(super) use data;

/// Declares the record's enums, which are written in snake case.
macro_rules! choices {
    ($($(#[$meta:meta])* pub enum $name:ident $variants:tt)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(rename_all = "snake_case")]
        $(#[$meta])*
        pub enum $name $variants
    )*};
}
pub(super) use choices;
