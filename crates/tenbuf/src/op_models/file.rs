//! Reads an op-model file, and refuses what would be wrong for any op.

use std::collections::HashSet;

use tenbuf_ir::{Diagnostic, Loc, Result, Source, closest, registry};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::keys::{Model, Position, Run, Runs};

const VERSION: i64 = 1;

type Item<'a> = Spanned<DeValue<'a>>;
type Setter = fn(&mut Model, &Item) -> Result<()>;

/// The keys of an op's table.
const KEYS: &[(&str, Setter)] = &[
    ("destinations", |model, item| match item.get_ref() {
        DeValue::Table(table) => run(table, item).map(|it| model.destination_run = Some(it)),
        _ => positions(item).map(|it| model.destinations = it),
    }),
    ("overwrites", |model, item| flag(item).map(|it| model.overwrites = it)),
    ("elementwise", |model, item| flag(item).map(|it| model.elementwise = it)),
    ("allocates", |model, item| flag(item).map(|it| model.allocates = it)),
    ("view_of", |model, item| position(item).map(|it| model.view_of = Some(it))),
    ("reshapes", |model, item| flag(item).map(|it| model.reshapes = it)),
    ("identity_layout", |model, item| match item.get_ref() {
        DeValue::Boolean(all) => {
            model.all_identity = *all;
            Ok(())
        }
        DeValue::Array(_) => positions(item).map(|it| model.identity_layout = it),
        _ => Err(expected("true, false or a list of operand positions", item)),
    }),
    ("pure", |model, item| flag(item).map(|it| model.is_pure = it)),
    ("appends_results", |model, item| flag(item).map(|it| model.appends_results = it)),
    ("loads", |model, item| position(item).map(|it| model.loads = Some(it))),
    ("restrict", |model, item| flag(item).map(|it| model.restrict = it)),
    ("stores", |model, item| {
        let pair = positions(item)?.try_into().ok();
        model.stores =
            Some(pair.ok_or_else(|| Diagnostic::error(at(item), "expected two positions: [tensor, memref]"))?);
        Ok(())
    }),
    ("runs", |model, item| {
        model.runs = Some(match item.get_ref().as_str() {
            Some("once") => Runs::Once,
            Some("repeatedly") => Runs::Repeatedly,
            Some("later") => Runs::Later,
            _ => return Err(Diagnostic::error(at(item), r#"expected "once", "repeatedly" or "later""#)),
        });
        Ok(())
    }),
    ("yields", |model, item| flag(item).map(|it| model.yields = it)),
    ("awaits", |model, item| flag(item).map(|it| model.awaits = it)),
    ("allocator", |model, item| flag(item).map(|it| model.allocator = it)),
    ("freed_by", |model, item| {
        let name = item.get_ref().as_str().ok_or_else(|| expected("the name of an op", item))?;
        model.freed_by = Some(name.to_string().leak());
        Ok(())
    }),
    ("frees", |model, item| position(item).map(|it| model.frees = Some(it))),
];

/// The keys that say all about an op, each with the one other key that it may stand with.
const EXCLUSIVE: &[(&str, &str)] =
    &[("loads", "restrict"), ("stores", ""), ("runs", ""), ("yields", ""), ("allocator", "freed_by"), ("frees", "")];

/// Each table of `source`, with its name and place.
pub(super) fn read(source: &Source) -> Result<Vec<(String, Loc, Model)>> {
    let file = DeTable::parse(source.text()).map_err(|error| {
        Diagnostic::error(
            offset(error.span().map_or(0, |span| span.start)),
            format!("invalid TOML: {}", error.message()),
        )
    })?;
    // A later version may have other keys, so it is the first thing to report.
    if let Some(item) = file.get_ref().get("version") {
        let version = integer(item, "a version number")?;
        if version != VERSION {
            let message = format!("unsupported version {version}; this tenbuf reads op models of version {VERSION}");
            return Err(Diagnostic::error(at(item), message));
        }
    }
    let mut models = Vec::new();
    for (key, item) in in_order(file.get_ref()) {
        match *key.get_ref() {
            "version" => {}
            "ops" => {
                for (name, item) in in_order(table(item, "a table of ops")?) {
                    models.push((name.get_ref().to_string(), at(&name), model(source, &name, item)?));
                }
            }
            _ => {
                let error = unknown_key(&key, ["ops", "version"].into_iter());
                return Err(error.help("an op's keys stand under a line such as [ops.\"npu.gemm\"]"));
            }
        }
    }
    let all = models.iter().map(|(_, _, model)| model);
    let freeing: HashSet<&str> = all.filter(|model| model.frees == Some(Position(0))).map(|model| model.name).collect();
    for (_, loc, model) in &models {
        if let Some(name) = model.freed_by.filter(|name| !freeing.contains(name)) {
            let error =
                Diagnostic::error(*loc, format!("`freed_by` names '{name}', which this file does not describe so"));
            return Err(error.help(format!("give [ops.\"{name}\"] the key `frees = 0`")));
        }
    }
    Ok(models)
}

fn model(source: &Source, name: &Spanned<&str>, item: &Item) -> Result<Model> {
    check_name(name, item)?;
    let (line, _) = source.line_col(at(name).offset().unwrap_or(0));
    let mut model = Model {
        name: name.get_ref().to_string().leak(),
        origin: format!("{}:{line}", source.name()).leak(),
        is_default: name.get_ref().ends_with('*'),
        ..Model::READS
    };
    let entries = in_order(table(item, "a table that describes the op")?);
    for (key, item) in &entries {
        let known = KEYS.iter().find(|(known, _)| known == key.get_ref());
        known.ok_or_else(|| unknown_key(key, KEYS.iter().map(|&(known, _)| known)))?.1(&mut model, item)?;
    }
    let stated = || entries.iter().filter(|(_, item)| item.get_ref().as_bool() != Some(false)).map(|(key, _)| key);
    for &(key, partner) in EXCLUSIVE.iter().filter(|(key, _)| stated().any(|it| it.get_ref() == key)) {
        if let Some(other) = stated().find(|other| ![key, partner].contains(other.get_ref())) {
            return Err(Diagnostic::error(at(other), format!("`{}` does not go with `{key}`", other.get_ref())));
        }
    }
    let (writes, is_view) = (model.has_destinations(), model.view_of.is_some());
    let has_fixed_places = model.destination_run.is_none()
        && model.destinations.iter().chain(model.identity_layout).all(|position| position.0 >= 0);
    let contradictions = [
        ("overwrites", model.overwrites && !writes, "needs `destinations`"),
        ("elementwise", model.elementwise && !writes, "needs `destinations`"),
        ("reshapes", model.reshapes && !is_view, "needs `view_of`"),
        ("view_of", is_view && writes, "does not go with `destinations`"),
        ("view_of", is_view && model.allocates, "does not go with `allocates`"),
        (
            "appends_results",
            model.appends_results && (is_view || model.allocates),
            "does not go with `view_of` or `allocates`",
        ),
        ("appends_results", model.appends_results && !has_fixed_places, "needs positions that count from the first"),
        ("restrict", model.restrict && model.loads.is_none(), "needs `loads`"),
        ("allocator", model.allocator && model.freed_by.is_none(), "needs `freed_by`"),
        ("allocator", model.allocator && model.is_default, "is for one op, not a whole dialect"),
        (
            "freed_by",
            model.freed_by.is_some() && !model.allocator && !model.allocates,
            "needs `allocator` or `allocates`",
        ),
    ];
    let Some((key, _, problem)) = contradictions.into_iter().find(|&(_, holds, _)| holds) else { return Ok(model) };
    let place = entries.iter().find(|(it, _)| *it.get_ref() == key).map_or(at(name), |(it, _)| at(it));
    Err(Diagnostic::error(place, format!("`{key}` {problem}")))
}

fn check_name(key: &Spanned<&str>, item: &Item) -> Result<()> {
    let name = *key.get_ref();
    let refuse = |problem: &str, help: &str| Err(Diagnostic::error(at(key), format!("'{name}' {problem}")).help(help));
    let Some((dialect, op)) = name.split_once('.').filter(|(dialect, op)| !dialect.is_empty() && !op.is_empty()) else {
        // Without quotes, TOML reads the dot as a step into an inner table.
        let inner = item.get_ref().as_table().and_then(|table| table.iter().find(|(_, it)| it.get_ref().is_table()));
        let example = inner.map_or("npu.gemm".into(), |(op, _)| format!("{name}.{}", op.get_ref()));
        return refuse(
            "is not the name of an op",
            &format!("write the dialect and the op in quotes: [ops.\"{example}\"]"),
        );
    };
    if dialect.contains('*') || (op.contains('*') && op != "*") {
        refuse("is not a pattern that op models have", "the only one is a whole dialect, as in \"npu.*\"")
    } else if registry::yields_to_descriptions(dialect) {
        Ok(())
    } else if registry::find(name).is_some() || (op == "*" && registry::has_dialect(dialect)) {
        refuse("is built into this tool", "only the ops of other dialects can be described")
    } else {
        Ok(())
    }
}

/// The entries of `table` as they stand in the file, so that the first mistake is the one reported.
fn in_order<'t, 'a>(table: &'t DeTable<'a>) -> Vec<(Spanned<&'t str>, &'t Item<'a>)> {
    let mut entries: Vec<_> =
        table.iter().map(|(key, item)| (Spanned::new(key.span(), &**key.get_ref()), item)).collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    entries
}

fn offset(bytes: usize) -> Loc {
    u32::try_from(bytes).map_or(Loc::UNKNOWN, Loc::at)
}

fn at<T>(item: &Spanned<T>) -> Loc {
    offset(item.span().start)
}

fn expected(wanted: &str, item: &Item) -> Diagnostic {
    let found = item.get_ref().type_str();
    let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
    Diagnostic::error(at(item), format!("expected {wanted}, but found {article} {found}"))
}

fn unknown_key(key: &Spanned<&str>, known: impl Iterator<Item = &'static str> + Clone) -> Diagnostic {
    let error = Diagnostic::error(at(key), format!("unknown key `{}`", key.get_ref()));
    match closest(key.get_ref(), known.clone()) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None => error.help(format!("the keys here are {}", known.collect::<Vec<_>>().join(", "))),
    }
}

fn table<'t, 'a>(item: &'t Item<'a>, wanted: &str) -> Result<&'t DeTable<'a>> {
    item.get_ref().as_table().ok_or_else(|| expected(wanted, item))
}

fn flag(item: &Item) -> Result<bool> {
    item.get_ref().as_bool().ok_or_else(|| expected("true or false", item))
}

fn integer(item: &Item, wanted: &str) -> Result<i64> {
    let digits = item.get_ref().as_integer().ok_or_else(|| expected(wanted, item))?;
    i64::from_str_radix(digits.as_str(), digits.radix())
        .map_err(|_| Diagnostic::error(at(item), "the number is too large"))
}

fn position(item: &Item) -> Result<Position> {
    integer(item, "an operand position").map(Position)
}

fn run(table: &DeTable, item: &Item) -> Result<Run> {
    let wrong = || Diagnostic::error(at(item), "expected { from = N } or { segment = N }, where N is not negative");
    let [(key, number)] = &in_order(table)[..] else { return Err(wrong()) };
    let number = usize::try_from(integer(number, "a number")?).map_err(|_| wrong())?;
    match *key.get_ref() {
        "from" => Ok(Run::From(number)),
        "segment" => Ok(Run::Segment(number)),
        _ => Err(wrong()),
    }
}

fn positions(list: &Item) -> Result<&'static [Position]> {
    /// Each question about an operand goes through a list.
    const MOST: usize = 256;
    let items = list.get_ref().as_array().ok_or_else(|| expected("a list of operand positions, such as [-1]", list))?;
    let mut found = Vec::new();
    for item in items.iter() {
        let position = position(item)?;
        if found.contains(&position) {
            return Err(Diagnostic::error(at(item), format!("operand {} is listed twice", position.0)));
        } else if found.len() == MOST {
            return Err(Diagnostic::error(at(item), format!("the list is longer than the limit of {MOST}")));
        }
        found.push(position);
    }
    Ok(found.leak())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_every_key() {
        let manual = include_str!("../../../../docs/op-models.md");
        for (key, _) in super::KEYS {
            assert!(manual.contains(&format!("\n| `{key}` |")), "{key}");
        }
    }
}
