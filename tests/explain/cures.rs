//! Applies each kind of advice by hand, and sees the copy or the refusal go.
//!
//! A case has `FLAGS`, the `HELP` that it must get, and the `FIX` that this is or the `ERROR` that it cures. Following
//! the advice removes the lines that end in `//-`, adds those that start with `//+`, and uses the flags of `THEN`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{MANUAL, functions, list, opt};

const FIXES: &str = include_str!("fixes.mlir");
const REFUSALS: &str = include_str!("refusals.mlir");

struct Case(&'static str);

impl Case {
    fn header(&self, key: &str) -> Option<&'static str> {
        self.0.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    fn get(&self, key: &str) -> &'static str {
        self.header(key).unwrap_or_else(|| panic!("no {key} in {}", self.0))
    }

    /// The flags and the input, once the advice is followed.
    fn cured(&self) -> (&'static str, String) {
        let lines = self.0.lines().filter(|line| !line.ends_with("//-"));
        (self.header("THEN").unwrap_or(self.get("FLAGS")), lines.map(|line| line.replace("//+", "") + "\n").collect())
    }
}

fn check_all(cases: &'static str, check: fn(&Case) -> Result<(), String>) {
    let failure = |text| check(&Case(text)).err().map(|problem| format!("{text}\n{problem}\n"));
    let failures: String = cases.split("// -----\n").filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures}");
}

fn copies(flags: &str, input: &str) -> Result<Vec<Value>, String> {
    Ok(functions(flags, input)?.iter().flat_map(|function| list(&function["copies"])).cloned().collect())
}

#[test]
fn each_fix_removes_its_copy() {
    check_all(FIXES, |case| {
        let before = copies(case.get("FLAGS"), case.0)?;
        let is_expected = |fix: &Value| {
            fix["kind"] == case.get("FIX") && fix["message"].as_str().is_some_and(|it| it.contains(case.get("HELP")))
        };
        if !before.iter().any(|copy| copy["cause"] == case.get("CAUSE") && list(&copy["fixes"]).iter().any(is_expected))
        {
            return Err(opt(&format!("{} --explain-copies", case.get("FLAGS")), case.0)?);
        }
        let (flags, input) = case.cured();
        match copies(flags, &input)?.len() {
            0 => Ok(()),
            left => Err(format!("{left} copies are left")),
        }
    });
}

#[test]
fn every_kind_of_fix_has_a_case() {
    let manual = std::fs::read_to_string(MANUAL).unwrap();
    let table = manual.lines().skip_while(|line| !line.starts_with("| Fix |")).take_while(|line| !line.is_empty());
    let listed: BTreeSet<_> = table.filter_map(|row| row.split('`').nth(1)).collect();
    assert_eq!(listed, FIXES.lines().filter_map(|line| line.strip_prefix("// FIX: ")).collect());
}

#[test]
fn each_cure_ends_its_refusal() {
    check_all(REFUSALS, |case| {
        let refusal = opt(case.get("FLAGS"), case.0).err().ok_or("it is not refused")?;
        let says = |label: &str, text: &str| refusal.lines().any(|line| line.contains(label) && line.contains(text));
        let has_cause = case.header("NOTE").is_none_or(|note| says(": note: ", note));
        if !(says(": error: ", case.get("ERROR")) && has_cause && says("help: ", case.get("HELP"))) {
            return Err(refusal);
        }
        let (flags, input) = case.cured();
        opt(flags, &input).map(drop)
    });
}
