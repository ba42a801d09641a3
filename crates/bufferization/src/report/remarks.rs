//! The copies as remarks, with labelled source lines.

use std::cmp::Reverse;
use std::fmt::Write;
use std::hash::Hash;

use hashbrown::HashMap;
use tenbuf_ir::{Diagnostic, Loc};

use super::{CopyReport, Part, Report, printable};
use crate::footprint::Amount;
use crate::names::{CALLER, token};

/// Up to this many causes that are alike each get a remark of their own.
const MAX_APART: usize = 3;
/// How many further places of a group are listed.
const MAX_LISTED: usize = 12;

const BOLD: &str = "1";
const REMARK: &str = "1;36";
const MARGIN: &str = "1;34";
const CULPRIT: &str = "1;33";
const HELP: &str = "1;32";

/// Copies that share a remark, which shows the first.
struct Group<'a> {
    part: &'a Part,
    copies: Vec<&'a CopyReport>,
    /// Whether they have one and the same cause, rather than causes that are alike.
    has_one_root: bool,
}

impl Report {
    /// The groups of copies, largest first.
    fn groups(&self) -> Vec<Group<'_>> {
        let mut groups: Vec<Group> = self.parts.iter().flat_map(groups).collect();
        groups.sort_by_cached_key(|group| {
            let static_part =
                group.copies.iter().map(|it| it.found.ty.dims().iter().map(|&n| n.max(1) as f64).product::<f64>());
            let has_no_size = group.copies.iter().any(|copy| copy.cost.bytes.is_none());
            Reverse((
                has_no_size,
                if has_no_size { static_part.sum::<f64>() as u64 } else { total(&group.copies).known },
            ))
        });
        groups
    }

    /// The same remarks as [`Report::remarks`] gives, for a program that shows diagnostics in its own way.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.groups().iter().map(Group::diagnostic).collect()
    }

    /// A remark for each copy or group of copies, largest first, and then a total. `colour` adds ANSI escapes.
    pub fn remarks(&self, colour: bool) -> String {
        let groups = self.groups();
        let mut out = Page { text: String::new(), colour };
        groups.iter().for_each(|group| out.remark(group));
        let all: Vec<&CopyReport> = groups.iter().flat_map(|group| &group.copies).copied().collect();
        let summary = match all.iter().filter(|copy| copy.cost.total().has_unknown).count() {
            _ if all.is_empty() => "no copies".into(),
            0 => format!("{}, {}", copies(all.len()), exact(total(&all).known)),
            unknown if unknown == all.len() => format!("{}, of unknown size or count", copies(all.len())),
            unknown => {
                let known = all.iter().filter_map(|copy| copy.cost.total().exact()).fold(0, u64::saturating_add);
                let (count, rest) = (copies(all.len()), all.len() - unknown);
                format!("{count}: {} in {rest}, and {unknown} of unknown size or count", exact(known))
            }
        };
        let line = format!("{} {summary}\n", out.paint(BOLD, "total:"));
        out.text + &line
    }
}

impl Group<'_> {
    /// What is copied, and why.
    fn headline(&self) -> String {
        let (first, count) = (self.copies[0], self.copies.len());
        let reason = &first.found.reason;
        let is_same = self.copies.iter().all(|it| it.found.reason.subject == reason.subject) && self.has_one_root;
        let what = match total(&self.copies).exact().filter(|_| count > 1) {
            _ if count == 1 => format!("copy of {}, {}", reason.subject, size(first)),
            sum => {
                let sum = sum.map_or("of unknown size or count".into(), |sum| format!("{} in all", exact(sum)));
                format!("{count} copies {} {}, {sum}", if is_same { "of" } else { "like this of" }, reason.subject)
            }
        };
        format!("{what}, because {}", reason.because)
    }

    fn advice(&self) -> impl Iterator<Item = String> {
        self.copies[0].found.fixes.iter().enumerate().map(|(index, fix)| {
            let likewise = if self.copies.len() > 1 && fix.is_edit { "; likewise for the others" } else { "" };
            format!("{}{}{likewise}", if index > 0 { "or " } else { "" }, fix.text)
        })
    }

    fn diagnostic(&self) -> Diagnostic {
        let reason = &self.copies[0].found.reason;
        let mut remark = Diagnostic::remark(reason.loc, self.headline());
        for label in &reason.labels {
            remark = remark.note(label.loc, label.text.clone());
        }
        for other in self.copies[1..].iter().take(MAX_LISTED) {
            remark = remark.note(other.found.reason.loc, "another of the copies is here");
        }
        self.advice().fold(remark, Diagnostic::help)
    }
}

fn total(copies: &[&CopyReport]) -> Amount {
    copies.iter().fold(Amount::default(), |sum, copy| sum.plus(copy.cost.total()))
}

/// Splits `items` by `key`, and keeps their order.
fn classes<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut classes, mut numbers) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let number = *numbers.entry(key(&item)).or_insert(classes.len());
        classes.resize_with(classes.len().max(number + 1), Vec::new);
        classes[number].push(item);
    }
    classes
}

fn groups(part: &Part) -> Vec<Group<'_>> {
    let fixes = |copy: &CopyReport| copy.found.fixes.iter().map(|fix| fix.kind).collect::<Vec<_>>();
    let all = part.functions.iter().flat_map(|function| &function.copies);
    let causes = classes(all, |copy| (copy.found.reason.kind, copy.found.reason.root, fixes(copy)));
    let alike = classes(causes, |cause| {
        let (first, reason) = (cause[0], &cause[0].found.reason);
        (reason.kind, reason.root_op.clone(), first.found.ty.dims(), fixes(first))
    });
    let merged = |causes: Vec<Vec<_>>| match causes.len() {
        ..=MAX_APART => causes.into_iter().map(|copies| Group { part, copies, has_one_root: true }).collect(),
        _ => vec![Group { part, copies: causes.concat(), has_one_root: false }],
    };
    alike.into_iter().flat_map(merged).collect()
}

fn copies(count: usize) -> String {
    if count == 1 { "1 copy".into() } else { format!("{count} copies") }
}

fn rounded(bytes: u64) -> String {
    match bytes.checked_ilog(1024).unwrap_or(0) {
        0 => format!("{bytes} byte{}", if bytes == 1 { "" } else { "s" }),
        power => format!("{:.1} {}iB", bytes as f64 / 1024f64.powi(power as i32), &"KMGTPE"[power as usize - 1..][..1]),
    }
}

fn exact(bytes: u64) -> String {
    if bytes < 1024 { rounded(bytes) } else { format!("{} ({bytes} bytes)", rounded(bytes)) }
}

/// The size of one copy, with its trips.
fn size(copy: &CopyReport) -> String {
    let ty = copy.found.ty;
    let once = |format: fn(u64) -> String| {
        copy.cost.bytes.map_or_else(
            || {
                let extent = |&size: &i64| if size < 0 { "?x".into() } else { format!("{size}x") };
                let shape = ty.shape().map_or("*x".into(), |shape| shape.iter().map(extent).collect::<String>());
                format!("unknown size ({shape}{})", ty.element())
            },
            format,
        )
    };
    let text = match (copy.cost.trips, copy.cost.total().exact()) {
        (Some(1), _) => once(exact),
        (Some(trips), Some(total)) => format!("{} x {trips} trips = {}", once(rounded), exact(total)),
        (Some(trips), None) => format!("{} x {trips} trips", once(exact)),
        (None, _) => format!("{} x an unknown number of trips", once(exact)),
    };
    if copy.cost.is_conditional { text + " if its branch is taken" } else { text }
}

struct Page {
    text: String,
    colour: bool,
}

impl Page {
    fn paint(&self, style: &str, text: &str) -> String {
        if self.colour { format!("\x1b[{style}m{}\x1b[0m", printable(text)) } else { printable(text) }
    }

    fn remark(&mut self, group: &Group) {
        let (part, first, count) = (group.part, group.copies[0], group.copies.len());
        let reason = &first.found.reason;
        let (line, column) = part.line_col(reason.loc).unwrap_or((0, 0));
        let place = self.paint(BOLD, &format!("{}:{line}:{column}:", printable(part.file(reason.loc))));
        let (severity, message) = (self.paint(REMARK, "remark:"), self.paint(BOLD, &group.headline()));
        let _ = writeln!(self.text, "{place} {severity} {message}");

        let mut labels: Vec<_> = reason.labels.iter().filter_map(|it| Some((part.line_col(it.loc)?, it))).collect();
        labels.sort_by_key(|&(place, _)| place);
        let width = labels.last().map_or(1, |((line, _), _)| line.to_string().len());
        let (bar, mut shown) = (self.paint(MARGIN, &format!("{:width$} |", "")), None);
        for ((line, _), label) in labels {
            let Some((excerpt, at)) = part.excerpt(label.loc) else { continue };
            let style = if matches!(label.role, "write" | "copy") { CULPRIT } else { MARGIN };
            let marks = if style == CULPRIT { "^" } else { "-" }.repeat(token(&excerpt[at..]).len().max(1));
            let (indent, text) = (excerpt[..at].chars().count(), self.paint(style, &format!("{marks} {}", label.text)));
            if shown.as_ref().is_none_or(|(last, text)| (*last, text) != (line, &excerpt)) {
                let number = self.paint(MARGIN, &format!("{line:width$} |"));
                let _ = writeln!(self.text, "{number} {excerpt}");
            }
            let _ = writeln!(self.text, "{bar} {:indent$}{text}", "");
            shown = Some((line, excerpt));
        }

        let mut footer = |style, title: &str, text: &str| {
            let (sign, title) = (self.paint(MARGIN, "="), self.paint(style, &format!("{title}:")));
            let text = printable(text).replace(CALLER, &format!("\n{:width$}           called from ", ""));
            let _ = writeln!(self.text, "{:width$} {sign} {title} {text}", "");
        };
        let mut origins: Vec<&str> = Vec::new();
        for (role, loc) in [("copy", reason.loc)].into_iter().chain(reason.labels.iter().map(|it| (it.role, it.loc))) {
            if let Some(origin) = part.origin(loc).filter(|origin| !origins.contains(origin)) {
                let shown = origins.first().map_or(origin, |first| without_common_callers(origin, first));
                let cut = if shown.len() < origin.len() { ", and on as above" } else { "" };
                footer(BOLD, "note", &format!("the {role} comes from {shown}{cut}"));
                origins.push(origin);
            }
        }
        if count > 1 {
            footer(
                BOLD,
                "note",
                &format!("this one is {}; {}", size(first), others(part, &group.copies[1..], reason.loc)),
            );
        }
        group.advice().for_each(|advice| footer(HELP, "help", &advice));
        self.text.push('\n');
    }
}

/// The call stack `origin`, up to the caller from which it goes on as `other` does.
fn without_common_callers<'a>(origin: &'a str, other: &str) -> &'a str {
    let mut callers = origin.match_indices(CALLER).map(|(at, _)| at);
    let common = callers.find(|&at| other.ends_with(&origin[at..]));
    &origin[..common.and(callers.next()).unwrap_or(origin.len())]
}

/// Where the further copies of a group are, whose first is at `first`.
fn others(part: &Part, rest: &[&CopyReport], first: Loc) -> String {
    let subject = if rest.len() == 1 { "the other is" } else { "the others are" };
    if rest.iter().all(|copy| copy.found.reason.loc == first) {
        return format!("{subject} for the same op");
    }
    let mut lines: Vec<u32> = rest.iter().filter_map(|copy| Some(part.line_col(copy.found.reason.loc)?.0)).collect();
    lines.sort_unstable();
    lines.dedup();
    let listed: Vec<String> = lines.iter().take(MAX_LISTED).map(u32::to_string).collect();
    let more = if lines.len() > MAX_LISTED { format!(" and {} more", lines.len() - MAX_LISTED) } else { String::new() };
    format!("{subject} on line{} {}{more}", if lines.len() == 1 { "" } else { "s" }, listed.join(", "))
}
