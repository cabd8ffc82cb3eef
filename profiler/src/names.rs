//! Names as people know them: without parameters, templates, or what compilers add, but still different from each other.

use crate::samples::Symbol;
use std::collections::{BTreeMap, BTreeSet};

/// A longer name loses its outer namespaces, unless they are what tells it apart.
const LONGEST_QUALIFIED: usize = 24;
/// What follows a dot where a compiler has outlined an OpenMP region, and where it has made any other copy of a function.
const OPENMP_ENDINGS: [&str; 4] = ["_omp_fn", "omp_outlined", "DIR.OMP", "extracted"];
const COPY_ENDINGS: [&str; 9] =
    ["constprop", "isra", "part", "cold", "lto_priv", "llvm", "localalias", "specialized", "__uniq"];
const NAMELESS_REGION: &str = "OpenMP region";

/// A function, or one called by another.
struct Parsed {
    /// The scopes and the name of each.
    paths: Vec<Vec<String>>,
    /// The whole name without a compiler's ending.
    source: String,
    /// The ending of an OpenMP region.
    region: Option<String>,
}

/// The name without a compiler's ending, and that ending if it is an OpenMP region's.
fn split_ending(name: &str) -> (&str, Option<&str>) {
    let is_ending = |rest: &str| {
        let is_number = !rest.is_empty() && rest.bytes().all(|it| it.is_ascii_digit());
        is_number
            || OPENMP_ENDINGS
                .iter()
                .chain(&COPY_ENDINGS)
                .any(|it| rest.strip_prefix(it).is_some_and(|after| !after.starts_with(char::is_alphabetic)))
    };
    let Some((at, _)) = name.match_indices('.').find(|&(at, _)| is_ending(&name[at + 1..])) else {
        return (name, None);
    };
    let region = OPENMP_ENDINGS.iter().find_map(|ending| Some(&name[at + name[at..].find(ending)?..]));
    (name[..at].trim_end_matches(" [clone "), region)
}

/// Without what stands in brackets. `A > B` stays, and so do operators and Python's `<module>`.
fn outside_brackets(name: &str) -> String {
    let mut kept = String::new();
    let mut depth = 0;
    for letter in name.replace("(anonymous namespace)::", "").replace("operator()", "operator").chars() {
        let is_operator = depth == 0 && kept.trim_end_matches(['<', '>', '-', '=', '[']).ends_with("operator");
        let starts_name = depth == 0 && (kept.is_empty() || kept.ends_with(['.', ' ']));
        match letter {
            '<' | '>' | '[' | ']' if is_operator => kept.push(letter),
            '<' | '(' | '[' if !starts_name => depth += 1,
            '>' | ')' | ']' if depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(letter),
            _ => {}
        }
    }
    kept
}

/// gfortran writes `__module_MOD_name`, Intel's `module_mp_name_`, and flang `_QMmodulePname`.
fn fortran_path(name: &str) -> Option<Vec<String>> {
    let by_flang = || name.strip_prefix("_Q")?.trim_start_matches('M').rsplit_once(['P', 'E']);
    let by_gfortran = || name.strip_prefix("__")?.split_once("_MOD_");
    let external = name.strip_suffix('_').filter(|it| !it.ends_with('_') && !it.contains(char::is_uppercase));
    let plain = external.filter(|it| !it.contains(':')).map(|it| it.split_once("_mp_").unwrap_or(("", it)));
    let main = matches!(name, "MAIN__" | "_QQmain").then_some(("", "main program"));
    let (module, own) = main.or_else(by_gfortran).or_else(by_flang).or(plain)?;
    // The module is no part of the name that people use, so it is left to tell two of them apart.
    Some(vec![if own.is_empty() { module } else { own }.into()])
}

/// Cython writes `__pyx_pf_3sea_4flow_12step`: a kind, each module after its length, and the name after a count.
fn cython_path(name: &str) -> Option<Vec<String>> {
    let (_, rest) = name.rsplit_once("__pyx_")?;
    let mut rest = ["f_", "pf_", "pw_"].into_iter().find_map(|kind| rest.strip_prefix(kind))?;
    loop {
        let own = rest.trim_start_matches(|it: char| it.is_ascii_digit());
        let length = rest[..rest.len() - own.len()].parse::<usize>().ok();
        match length.and_then(|length| own.get(length..)?.strip_prefix('_')) {
            Some(after_module) => rest = after_module,
            None => return Some(vec![own.into()]),
        }
    }
}

fn path(name: &str) -> Vec<String> {
    let name = name.trim_end_matches([' ', '&']).replace(" const::", "::");
    let name = name.trim_end_matches(" const");
    // What stands before a space is the type of the result.
    let is_phrase = name.contains("operator ") || name.starts_with('[');
    let name = if is_phrase { name } else { name.rsplit(' ').next().unwrap_or(name) };
    let name = name.split('@').next().unwrap_or(name);
    // Rust's `::<T>` leaves an empty scope.
    let scopes = name.trim_end_matches("::operator").split("::").filter(|scope| !scope.is_empty());
    cython_path(name).or_else(|| fortran_path(name)).unwrap_or_else(|| scopes.map(String::from).collect())
}

impl Parsed {
    fn of(name: &str) -> Self {
        // A template may end in `> > `.
        let is_call = |&(at, _): &(usize, &str)| name[..at].matches('<').count() <= name[..at].matches('>').count();
        let names =
            name.match_indices(" > ").find(is_call).map_or(vec![name], |(at, _)| vec![&name[..at], &name[at + 3..]]);
        let parts = Vec::from_iter(names.into_iter().map(split_ending));
        let path = |&(name, _): &(&str, _)| {
            if name.is_empty() { vec![NAMELESS_REGION.into()] } else { path(&outside_brackets(name)) }
        };
        Self {
            paths: parts.iter().map(path).collect(),
            source: Vec::from_iter(parts.iter().map(|(name, _)| *name)).join(" > "),
            region: parts.iter().find_map(|(_, region)| region.map(String::from)),
        }
    }

    fn short(&self) -> String {
        let short = |path: &Vec<String>| {
            let is_short = |first: &usize| path[*first..].join("::").len() <= LONGEST_QUALIFIED;
            // A lambda has only a number.
            let fewest = path.iter().rposition(|part| !part.starts_with('{')).unwrap_or(0);
            path[(0..fewest).find(is_short).unwrap_or(fewest)..].join("::")
        };
        Vec::from_iter(self.paths.iter().map(short)).join(" > ")
    }
}

fn words(source: &str) -> Vec<&str> {
    let words = source.split("_MOD_").flat_map(|part| part.split(|it: char| !it.is_alphanumeric() && it != '_'));
    words.map(|word| word.trim_start_matches('_')).filter(|word| !word.is_empty()).collect()
}

/// What tells one function from others of the same short name: its first word that differs from each of theirs.
fn differences(source: &str, others: &BTreeSet<&str>) -> Vec<String> {
    let own = words(source);
    let first_difference = |other: &&str| own.iter().zip(words(other)).take_while(|(a, b)| *a == b).count();
    let places = BTreeSet::from_iter(others.iter().filter(|other| **other != source).map(first_difference));
    places.into_iter().filter_map(|place| Some(own.get(place)?.to_string())).collect()
}

/// What tells an OpenMP region from the others of its function, or the function from its regions.
fn region_mark(own: &Parsed, alike: &[&Parsed]) -> Option<String> {
    let regions =
        BTreeSet::from_iter(alike.iter().filter(|it| it.source == own.source).filter_map(|it| it.region.as_ref()));
    let Some(region) = &own.region else { return (!regions.is_empty()).then(|| "serial".into()) };
    // The compiler's number is the same whichever of the other regions were sampled.
    let number = region.split(|it: char| !it.is_ascii_digit()).find(|digits| !digits.is_empty()).unwrap_or("0");
    (regions.len() > 1).then(|| format!("region {number}"))
}

/// Whether a file's name is that of Python's interpreter.
pub fn is_python(file: &str) -> bool {
    file.trim_start_matches("lib").starts_with("python")
}

/// For a variable, or a function by itself.
pub fn short(name: &str) -> String {
    Parsed::of(name).short()
}

/// One for each symbol. Copies that a compiler has made of one function get the same.
pub fn distinct(symbols: &[Symbol]) -> Vec<String> {
    let parsed = Vec::from_iter(symbols.iter().map(|symbol| Parsed::of(&symbol.name)));
    let mut by_short = BTreeMap::<String, Vec<&Parsed>>::new();
    parsed.iter().for_each(|it| by_short.entry(it.short()).or_default().push(it));
    let name = |own: &Parsed| {
        let short = own.short();
        let alike = &by_short[&short];
        let mut marks = differences(&own.source, &alike.iter().map(|it| it.source.as_str()).collect());
        marks.extend(region_mark(own, alike));
        if marks.is_empty() { short } else { format!("{short} [{}]", marks.join(", ")) }
    };
    parsed.iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_compilers_add_is_left_out() {
        let cases = [
            ("CalcEnergy(double*, Domain&) [clone .constprop.0]", "CalcEnergy"),
            (
                "void fe::matvec<fe::Matrix<double, std::less<int> > >::operator()(int) const [clone ._omp_fn.0]",
                "fe::matvec",
            ),
            ("solver::detail::structured::Smoother<3>::relax(int)", "Smoother::relax"),
            ("(anonymous namespace)::Grid::operator<<(int)", "Grid::operator<<"),
            ("step(int)::{lambda(int)#2}::operator()(int) const", "step::{lambda#2}"),
            ("operator new(unsigned long)", "operator new"),
            ("walk<Tree<Tree<Tr", "walk"),
            ("__advect_module_MOD_advect._omp_fn.0", "advect"),
            ("advect_module_mp_advect_", "advect"),
            ("sums::pairwise::<f64, f64>", "sums::pairwise"),
            ("__pyx_pf_3sea_8_advance_12time_step._omp_fn.0", "time_step"),
            ("__pyx_fuse_1__pyx_f_3sea_4blas__gemm > dgemm_kernel", "_gemm > dgemm_kernel"),
            ("_QMgridPrelax", "relax"),
            ("MAIN__._omp_fn.1", "main program"),
            ("solve_ > dgemm_kernel", "solve > dgemm_kernel"),
            ("relax.omp_outlined", "relax"),
            (".omp_outlined..5", "OpenMP region"),
            ("table.0", "table"),
            ("void Sum.triad(double[], int)", "Sum.triad"),
            ("main.partition", "main.partition"),
            ("<module> > DOUBLE_add", "<module> > DOUBLE_add"),
            ("__memmove_avx_unaligned_erms", "__memmove_avx_unaligned_erms"),
            ("[generated code]", "[generated code]"),
            ("0x9229d0", "0x9229d0"),
        ];
        cases.iter().for_each(|(name, wanted)| assert_eq!(short(name), *wanted));
    }

    #[test]
    fn names_that_would_be_the_same_keep_what_tells_them_apart() {
        let cases = [
            ("axpy<float>(int)", "axpy [float]"),
            ("axpy<double>(int)", "axpy [double]"),
            ("axpy<double>(int) [clone .cold]", "axpy [double]"),
            ("__air_MOD_step", "step [air]"),
            ("__sea_MOD_step", "step [sea]"),
            ("main", "main [serial]"),
            ("main._omp_fn.0", "main [region 0]"),
            ("main._omp_fn.3", "main [region 3]"),
            ("relax._omp_fn.0", "relax"),
        ];
        let symbols = cases.map(|(name, _)| Symbol { name: name.into(), ..Symbol::default() });
        assert_eq!(distinct(&symbols), cases.map(|(_, wanted)| wanted));
    }
}
