//! Marks an error as wrong usage, which has an exit code of its own, when only the machine could reveal it.

#[derive(Debug)]
pub struct WrongUsage;

impl std::fmt::Display for WrongUsage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("wrong usage")
    }
}

pub fn error(message: impl Into<String>) -> anyhow::Error {
    anyhow::Error::msg(message.into()).context(WrongUsage)
}
