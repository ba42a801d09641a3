//! Standard error, with colour and a progress bar where it is a terminal.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use tenbuf_bufferization::origin;
use tenbuf_ir::{Diagnostic, Ir, Source};

use super::report;

/// A run that is shorter than this shows no bar.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

const STYLES: [(&str, &str); 4] = [("error", "1;31"), ("warning", "1;35"), ("remark", "1;36"), ("note", "1;34")];

pub(super) struct Terminal<'a> {
    stream: &'a mut dyn Write,
    is_terminal: bool,
    pub colour: bool,
    progress: Option<Progress>,
}

struct Progress {
    bar: ProgressBar,
    /// Dropping it ends the thread that draws.
    running: Sender<()>,
    painter: JoinHandle<()>,
}

impl<'a> Terminal<'a> {
    pub fn new(stream: &'a mut dyn Write, is_terminal: bool, colour: Option<bool>) -> Self {
        let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let is_terminal = is_terminal && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        Terminal { stream, is_terminal, colour: colour.unwrap_or(is_terminal && !is_refused), progress: None }
    }

    /// Starts counting `steps`. The bar appears only if they take long.
    pub fn show_progress(&mut self, steps: usize) {
        if !self.is_terminal {
            return;
        }
        let style = ProgressStyle::with_template("{elapsed:>3} [{bar:30}] {pos}/{len} {wide_msg}");
        let bar = ProgressBar::with_draw_target(Some(steps as u64), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is valid").progress_chars("=> "));
        let (shown, (running, ended)) = (bar.clone(), mpsc::channel());
        let painter = thread::spawn(move || {
            let goes_on = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if goes_on(PATIENCE) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                shown.tick();
                while goes_on(TICK) {
                    shown.tick();
                }
            }
        });
        self.progress = Some(Progress { bar, running, painter });
    }

    /// Says that the next step starts.
    pub fn begin(&self, step: &'static str) {
        if let Some(Progress { bar, .. }) = &self.progress {
            bar.set_message(step);
            bar.set_position((bar.position() + 1).min(bar.length().unwrap_or(0)));
        }
    }

    /// Takes the bar off the screen.
    pub fn end_progress(&mut self) {
        if let Some(Progress { bar, running, painter }) = self.progress.take() {
            drop(running);
            let _ = painter.join();
            bar.finish_and_clear();
        }
    }

    /// Prints `diagnostic`, and where the `loc(..)`s of `module` say that its places came from.
    pub fn diagnose(&mut self, diagnostic: &Diagnostic, source: &Source, module: Option<&Ir>) {
        let mut text = diagnostic.render(source);
        let mut named = Vec::new();
        for loc in [diagnostic.loc()].into_iter().chain(diagnostic.notes().iter().map(|note| note.0)) {
            if let Some((origin, offset)) = module.and_then(|ir| origin(ir, loc)).zip(loc.offset())
                && !named.contains(&origin)
            {
                let (line, shown) = (source.line_col(offset).0, origin.replace(char::is_control, " "));
                text += &match source.bytecode() {
                    None => format!("note: line {line} comes from {shown}\n"),
                    Some(_) if text.contains(&format!("{shown}: ")) => String::new(),
                    Some(_) => format!("note: its location is {shown}\n"),
                };
                named.push(origin);
            }
        }
        if self.colour {
            text = text.lines().map(|line| paint(line, source.name()) + "\n").collect();
        }
        report(self, text);
    }
}

/// One line of a diagnostic about `file`, in colour.
fn paint(line: &str, file: &str) -> String {
    let after_place =
        line.strip_prefix(file).unwrap_or(line).trim_start_matches(|c: char| c == ':' || c.is_ascii_digit());
    let (place, rest) =
        line.split_at(if line.starts_with(file) { line.len() - after_place.trim_start().len() } else { 0 });
    let styled = STYLES.into_iter().chain([("help", "1;32")]).find_map(|(word, style)| {
        let message = rest.strip_prefix(word)?.strip_prefix(':')?;
        let weight = if matches!(word, "note" | "help") { "0" } else { "0;1" };
        Some(format!("\x1b[1m{place}\x1b[{style}m{word}:\x1b[{weight}m{message}\x1b[0m"))
    });
    styled.unwrap_or_else(|| if line.trim_start() == "^" { format!("\x1b[1;32m{line}\x1b[0m") } else { line.into() })
}

impl Write for Terminal<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &self.progress {
            Some(progress) => progress.bar.suspend(|| self.stream.write_all(bytes)).map(|()| bytes.len()),
            None => self.stream.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.end_progress();
    }
}
