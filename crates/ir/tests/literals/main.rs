//! Types and attributes, read and printed.
//!
//! Each line of `accepted.txt` is a literal and, after `=>`, what `mlir-opt` 22 prints for it if that differs. Each line of
//! `refused.txt` is one that `mlir-opt` does not accept.

use tenbuf_ir::text::{Parser, Printer, Resources};
use tenbuf_ir::{Attr, DYNAMIC, FloatKind, PrintOptions, Source, Type};

fn attr(text: &str) -> Attr {
    Attr::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// The first error in some alias definitions.
fn alias_error(text: String) -> String {
    let source = Source::new("in", text);
    let mut parser = Parser::new(&source);
    std::iter::repeat_with(|| parser.alias_definition()).find_map(Result::err).unwrap().message().to_owned()
}

#[test]
fn literals_print_as_upstream_does() {
    for line in include_str!("accepted.txt").lines() {
        let (input, output) = line.split_once("  =>  ").unwrap_or((line, line));
        assert_eq!(attr(input).to_string(), output, "for {input}");
    }
}

#[test]
fn bad_literals_get_a_located_error() {
    for line in include_str!("refused.txt").lines() {
        assert!(Attr::parse(line).expect_err(line).loc().offset().is_some(), "for {line}");
    }
}

#[test]
fn no_prefix_of_a_literal_panics() {
    for line in include_str!("accepted.txt").lines().chain(include_str!("refused.txt").lines()) {
        for (end, _) in line.char_indices() {
            if let Err(error) = Attr::parse(&line[..end]) {
                assert!(error.render(&Source::new("in", line[..end].to_owned())).starts_with("in:1:"));
            }
        }
    }
}

#[test]
fn every_narrow_float_reads_back() {
    use FloatKind::*;
    for kind in [F4E2M1FN, F6E3M2FN, F8E4M3FN, F8E5M2FNUZ, F8E8M0FNU, F16] {
        for bits in 0..1 << kind.width() {
            let value = Attr::float_from_bits(bits, Type::float(kind));
            assert_eq!(attr(&value.to_string()), value);
        }
    }
}

#[test]
fn equal_elements_are_one_attribute_however_spelled() {
    let values: Vec<Attr> = (0..3000).map(Attr::i32).collect();
    let built = Attr::dense(Type::tensor(&[3000], Type::i32()), &values);
    let digits: String = (0..3000u32).map(|value| format!("{:08x}", value.swap_bytes())).collect();
    assert_eq!(attr(&format!("dense<\"0x{digits}\"> : tensor<3000xi32>")), built);

    let unsigned = attr(&format!("dense<\"0x{digits}\"> : tensor<3000xui32>"));
    assert_eq!(unsigned.as_dense().unwrap().get(2999).as_int(), Some(2999));
    assert_eq!(unsigned.to_string(), format!("dense<\"0x{}\"> : tensor<3000xui32>", digits.to_uppercase()));
}

#[test]
fn strides_follow_from_the_layout() {
    for (text, expected) in [
        ("memref<2x?x4xf32>", Some((vec![DYNAMIC, 4, 1], 0))),
        ("memref<2xf32, strided<[3], offset: ?>>", Some((vec![3], DYNAMIC))),
        ("memref<2x2xf32, affine_map<(i, j)[n] -> (i * n + j * 2 + 5)>>", Some((vec![DYNAMIC, 2], 5))),
        ("memref<2xf32, affine_map<(i) -> (i mod 2)>>", None),
        ("memref<*xf32>", None),
    ] {
        let found = Type::parse(text).unwrap().strides_and_offset();
        assert_eq!(found.map(|(strides, offset)| (strides.to_vec(), offset)), expected, "for {text}");
    }
}

#[test]
fn aliases_are_numbered_inner_first_and_trailing_locations_go_last() {
    let mut printer = Printer::new(&PrintOptions::default());
    printer.location(attr(r#"loc("n"("f":1:2))"#));
    printer.attr(attr("[affine_set<(i) : (i >= 0)>, affine_map<(i) -> (0)>]"));
    printer.location(attr("loc(unknown)"));
    printer.text("\n");
    let expected = r#"#map = affine_map<(d0) -> (0)>
#set = affine_set<(d0) : (d0 >= 0)>
loc(#loc2)[#set, #map]loc(#loc1)
#loc = loc("f":1:2)
#loc1 = loc(unknown)
#loc2 = loc("n"(#loc))
"#;
    assert_eq!(printer.finish(&Resources::default()).to_string(), expected);
}

#[test]
fn limits_hold_through_aliases_too() {
    let chain = |count: usize, step: fn(usize) -> String| {
        let later: String = (0..count).map(|n| format!("#a{} = {}\n", n + 1, step(n))).collect();
        format!("#a0 = 1\n{later}")
    };
    for (text, expected) in [
        (format!("#a = {}", "[".repeat(100_000)), "deeper than the limit"),
        (format!("#a = affine_map<(i) -> ({}", "(".repeat(100_000)), "deeper than the limit"),
        (format!("!a = tensor<{}f32>", "1x".repeat(100_000)), "rank is greater"),
        (chain(2000, |n| format!("[#a{n}]")), "deeper than the limit"),
        (chain(64, |n| format!("[#a{n}, #a{n}]")), "aliases expand"),
        (chain(64, |n| format!("#x.y<#a{n}, #a{n}>")), "aliases expand"),
    ] {
        let message = alias_error(text);
        assert!(message.contains(expected), "{message}");
    }
}
