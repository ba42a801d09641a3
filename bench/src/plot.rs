//! The log-log plot of time against ops, as SVG.

use std::path::Path;

use tenbuf_bench::{FLAGS, ORDINARY};

use crate::process::{Result, Tools};

const SIZES: [usize; 9] = [100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000];
/// A line ends at the first size that takes longer than this many seconds.
const LONG_ENOUGH: f64 = 10.0;

/// The place of `ops` on an axis from 100 to a million.
fn x(ops: usize) -> f64 {
    70.0 + 120.0 * ((ops as f64).log10() - 2.0)
}

/// The place of `seconds` on an axis from a millisecond to 1000.
fn y(seconds: f64) -> f64 {
    340.0 - 50.0 * (seconds.log10() + 3.0)
}

pub fn draw(tools: &Tools) -> Result<()> {
    println!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 385" font-family="sans-serif" font-size="13">"#
    );
    println!(r#"<rect width="720" height="385" fill="white"/>"#);
    println!(
        r#"<text x="70" y="22" font-weight="bold">Time to bufferize and deallocate a chain of tile updates</text>"#
    );
    for (power, label) in (-3..).zip(["1 ms", "10 ms", "100 ms", "1 s", "10 s", "100 s", "1000 s"]) {
        let y = y(10f64.powi(power));
        println!(
            r##"<path d="M70 {y:.0}H550" stroke="#ddd"/><text x="62" y="{:.0}" text-anchor="end">{label}</text>"##,
            y + 4.0
        );
    }
    for (power, label) in (2..).zip(["100", "1,000", "10,000", "100,000", "1,000,000 ops"]) {
        let x = x(10usize.pow(power));
        println!(
            r##"<path d="M{x:.0} 40V340" stroke="#ddd"/><text x="{x:.0}" y="360" text-anchor="middle">{label}</text>"##
        );
    }
    if let Some(peer) = &tools.peer {
        line(tools, "mlir-opt", "#c2410c", peer, &FLAGS)?;
        line(tools, "mlir-opt, parse and print", "#6b7280", peer, &[])?;
    }
    line(tools, "tenbuf-opt", "#1d4ed8", &tools.ours, &FLAGS)?;
    println!("</svg>");
    Ok(())
}

fn line(tools: &Tools, label: &str, colour: &str, tool: &Path, flags: &[&str]) -> Result<()> {
    let family = ORDINARY.iter().find(|family| family.name == "tiles").expect("it is a family");
    let mut points = Vec::new();
    for ops in SIZES {
        let seconds = tools.measure(tool, tools.input(&family.program(ops))?.path(), flags)?.seconds;
        eprintln!("{label}: {ops} ops in {seconds:.3} s");
        points.push((x(ops), y(seconds)));
        if seconds > LONG_ENOUGH {
            break;
        }
    }
    let path: Vec<String> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    println!(
        r#"<g fill="{colour}"><polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
        path.join(" ")
    );
    points.iter().for_each(|(x, y)| println!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3"/>"#));
    let (x, y) = points[points.len() - 1];
    println!(r#"<text x="{:.0}" y="{:.0}">{label}</text></g>"#, x + 9.0, y + 4.0);
    Ok(())
}
