//! What happens between passes: printing the IR, verifying it, and keeping time.

use std::time::{Duration, Instant};

use tenbuf_ir::pass::{Observer, PassContext};
use tenbuf_ir::{Ir, Op, Result};

use super::flags::Command;
use super::report;
use super::terminal::Terminal;

/// The observer of every pipeline that one command runs.
pub(super) struct Monitor<'a> {
    command: &'a Command,
    pub stderr: Terminal<'a>,
    started: Instant,
    pass_started: Instant,
    /// The total time of each kind of step, in order of first appearance.
    times: Vec<(&'static str, Duration)>,
    /// What the running pass was given, if only changes are to be printed.
    before: Vec<String>,
    /// The running pass and what it was given, if that is to be printed should it fail. A pass that fails may leave
    /// the module half rewritten, and unfit to print.
    running: Option<(&'static str, Vec<String>)>,
}

impl<'a> Monitor<'a> {
    pub fn new(command: &'a Command, stderr: Terminal<'a>) -> Self {
        let now = Instant::now();
        Self { command, stderr, started: now, pass_started: now, times: Vec::new(), before: Vec::new(), running: None }
    }

    /// Prints the input of the pass that has just failed, if that is wanted.
    pub fn report_failure(&mut self) {
        let Some((pass, texts)) = self.running.take() else { return };
        for text in texts {
            let header = format!("// -----// IR Dump After {} Failed ({pass}) //----- //", title(pass));
            report(&mut self.stderr, format_args!("{header}\n{}\n\n", text.trim_end()));
        }
    }

    /// Runs `step`, and charges its time to `name`.
    pub fn time<T>(&mut self, name: &'static str, step: impl FnOnce() -> T) -> T {
        self.stderr.begin(name);
        let started = Instant::now();
        let outcome = step();
        self.charge(name, started.elapsed());
        outcome
    }

    pub fn verify(&mut self, ir: &Ir) -> Result<()> {
        let verify = if self.command.single_threaded { Ir::verify } else { Ir::verify_in_parallel };
        self.time("Verifier", || verify(ir))
    }

    /// Prints the reports that the command asks for.
    pub fn finish(&mut self, cx: &PassContext) {
        if self.command.statistics {
            report(&mut self.stderr, statistics_report(cx));
        }
        if self.command.timing {
            report(&mut self.stderr, timing_report(&self.times, self.started.elapsed()));
        }
    }

    fn charge(&mut self, name: &'static str, time: Duration) {
        match self.times.iter_mut().find(|(step, _)| *step == name) {
            Some((_, total)) => *total += time,
            None => self.times.push((name, time)),
        }
    }

    fn print(&self, ir: &Ir, roots: &[Op]) -> Vec<String> {
        if self.command.print_whole_module || roots == [ir.root()] {
            return vec![ir.print(&self.command.print).to_string()];
        }
        roots.iter().map(|&root| ir.print_op(root, &self.command.print).to_string()).collect()
    }

    fn dump(&mut self, when: &str, pass: &str, text: &str) {
        let (title, text) = (title(pass), text.trim_end());
        report(&mut self.stderr, format_args!("// -----// IR Dump {when} {title} ({pass}) //----- //\n{text}\n\n"));
    }
}

impl Observer for Monitor<'_> {
    fn before_pass(&mut self, pass: &'static str, ir: &Ir, roots: &[Op]) {
        if self.command.print_before.accepts(pass) {
            self.print(ir, roots).iter().for_each(|text| self.dump("Before", pass, text));
        }
        if self.command.print_only_changes && self.command.print_after.accepts(pass) {
            self.before = self.print(ir, roots);
        }
        if self.command.print_after_failure {
            self.running = Some((pass, self.print(ir, roots)));
        }
        self.stderr.begin(pass);
        self.pass_started = Instant::now();
    }

    fn after_pass(&mut self, pass: &'static str, ir: &Ir, roots: &[Op]) -> Result<()> {
        self.charge(pass, self.pass_started.elapsed());
        if self.command.verify_each == Some(true) {
            self.verify(ir).map_err(|error| error.help(format!("the IR was valid before pass '{pass}'")))?;
        }
        self.running = None;
        if self.command.print_after.accepts(pass) {
            let before = std::mem::take(&mut self.before);
            for (index, text) in self.print(ir, roots).iter().enumerate() {
                if before.get(index) != Some(text) {
                    self.dump("After", pass, text);
                }
            }
        }
        Ok(())
    }
}

/// The name of a pass's class upstream, which tests look for in the headers of dumps.
fn title(pass: &str) -> String {
    let capitalized = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    match pass {
        "cse" => "CSE".into(),
        "canonicalize" => "Canonicalizer".into(),
        _ => pass.split('-').map(capitalized).collect::<String>() + "Pass",
    }
}

fn banner(title: &str) -> String {
    let rule = format!("==={}===", "-".repeat(73));
    format!("{rule}\n{:25}... {title} ...\n{rule}\n", "")
}

fn statistics_report(cx: &PassContext) -> String {
    let mut text = banner("Pass statistics report");
    let mut current = None;
    for statistic in cx.statistics() {
        if current.replace(statistic.pass) != Some(statistic.pass) {
            text += &format!("{}\n", statistic.pass);
        }
        text += &format!("  (S) {} {}\n", statistic.value, statistic.name);
    }
    text + "\n"
}

fn timing_report(times: &[(&'static str, Duration)], total: Duration) -> String {
    let rest = total.saturating_sub(times.iter().map(|(_, time)| *time).sum());
    let mut text = banner("Execution time report");
    text +=
        &format!("  Total Execution Time: {:.4} seconds\n\n  ----Wall Time----  ----Name----\n", total.as_secs_f64());
    for (name, time) in times.iter().chain(&[("Rest", rest), ("Total", total)]) {
        text += &format!("  {:8.4} ({:5.1}%)  {name}\n", time.as_secs_f64(), 100.0 * time.div_duration_f64(total));
    }
    text
}
