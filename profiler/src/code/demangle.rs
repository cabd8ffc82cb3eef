//! Readable names of C++ and Rust functions, at a bounded cost.

use std::fmt::{self, Write};

/// In bytes. A symbol of a few hundred bytes can stand for a name of gigabytes.
pub const LONGEST_NAME: usize = 400;

/// Fails once it is full, which stops the demangler.
#[derive(Default)]
struct Bounded(String);

impl Bounded {
    fn is_full(&self) -> bool {
        self.0.len() >= LONGEST_NAME
    }
}

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for letter in text.chars() {
            if self.is_full() {
                return Err(fmt::Error);
            }
            self.0.push(letter);
        }
        Ok(())
    }
}

/// The symbol itself if it is not mangled.
pub fn demangle(symbol: &str) -> String {
    let mut name = Bounded::default();
    let written = if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}")
    } else if symbol.starts_with("_Z") {
        // Without that start, a C function called `w` would be read as the type `wchar_t`.
        let parsed = cpp_demangle::Symbol::new(symbol).map_err(|_| fmt::Error);
        parsed.and_then(|it| it.structured_demangle(&mut name, &cpp_demangle::DemangleOptions::new().no_return_type()))
    } else {
        Err(fmt::Error)
    };
    if written.is_ok() || name.is_full() { name.0 } else { symbol.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpp_rust_and_c_names_are_told_apart() {
        let symbols = ["_ZN4mesh5relaxEPdi", "_ZN4mesh5relax17h0123456789abcdefE", "w", "_Znonsense"];
        assert_eq!(symbols.map(demangle), ["mesh::relax(double*, int)", "mesh::relax", "w", "_Znonsense"]);
    }

    #[test]
    fn a_name_with_billions_of_parts_is_cut_short() {
        // Each level is a template of the one below and of seven references back to it.
        let levels = String::from_iter((2..=13).map(|it| format!("S{:X}_", it - 1).repeat(7) + "E"));
        let name = demangle(&format!("_Z4walkI4TreeI{}1X{levels}Evv", "S0_I".repeat(11)));
        assert!(name.starts_with("walk<Tree<Tree<") && name.len() == LONGEST_NAME, "{name}");
    }
}
