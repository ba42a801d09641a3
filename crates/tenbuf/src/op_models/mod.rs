//! Ops that are described in a TOML file instead of in Rust: `--op-models`.

mod allocator;
mod bridge;
mod file;
mod fit;
mod keys;
mod model;
mod regions;
mod tm_tensor;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use tenbuf_ir::registry::{Catalog, Description};
use tenbuf_ir::{Diagnostic, Ir, OpKind, ParseOptions, Source};

use crate::{Error, Pipeline};
use keys::Model;

/// Descriptions of ops that no linked crate declares. Such ops are read in generic form, and bufferized as described.
///
/// ```
/// # fn main() -> Result<(), tenbuf::Error> {
/// let models = tenbuf::OpModels::from_toml("ops.toml", "[ops.\"npu.relu\"]\ndestinations = [-1]")?;
/// let input = r#"
///     func.func @f(%t: tensor<4xf32>) -> tensor<4xf32> {
///       %r = "npu.relu"(%t) : (tensor<4xf32>) -> tensor<4xf32>
///       return %r : tensor<4xf32>
///     }"#;
/// let output = models.run(input, "bufferization-pipeline{donate-arguments}")?;
/// assert!(output.contains(r#""npu.relu"(%arg0) : (memref<4xf32>) -> ()"#));
/// # Ok(()) }
/// ```
///
/// The manual's page on op models lists the keys. Two sets may describe one op differently, since a module keeps the
/// descriptions that it was read with. They are never freed, so read a file once and reuse the set.
#[derive(Clone, Debug, Default)]
pub struct OpModels {
    /// By the name of the table: an op's, or `dialect.*`.
    tables: Arc<BTreeMap<String, &'static Table>>,
}

#[derive(Debug)]
struct Table {
    model: Model,
    /// The ops that it has been applied to.
    kinds: Mutex<HashMap<&'static str, OpKind>>,
}

impl Table {
    /// Ops refer to it for the life of the process. It stays in a list, so that a host's leak checker has nothing to report.
    fn lasting(model: Model) -> &'static Table {
        static ALL: Mutex<Vec<&Table>> = Mutex::new(Vec::new());
        let table = &*Box::leak(Box::new(Table { model, kinds: Mutex::default() }));
        ALL.lock().unwrap_or_else(PoisonError::into_inner).push(table);
        table
    }
}

impl OpModels {
    /// Reads the text of an op-model file. `name` stands for it in messages.
    pub fn from_toml(name: &str, text: &str) -> Result<Self, Error> {
        Self::default().and_toml(name, text)
    }

    /// These descriptions and those of another file. No table may be in both.
    pub fn and_toml(mut self, name: &str, text: &str) -> Result<Self, Error> {
        let source = Source::new(name, text.strip_prefix('\u{feff}').unwrap_or(text).into());
        for (op, loc, model) in file::read(&source).map_err(|error| Error::located(error, &source))? {
            if let Some(earlier) = self.tables.get(&op) {
                let message = format!("'{op}' is already described at {}", earlier.model.origin);
                return Err(Error::located(Diagnostic::error(loc, message), &source));
            }
            Arc::make_mut(&mut self.tables).insert(op, Table::lasting(model));
        }
        Ok(self)
    }

    /// As [`parse`](crate::parse), for text that may have the described ops. [`run_on`](crate::run_on) takes the result.
    pub fn parse(&self, name: &str, text: impl Into<String>) -> Result<Ir, Error> {
        let mut options = ParseOptions::default();
        options.catalog = Some(Arc::new(self.clone()));
        crate::parse_with(name, text, &options)
    }

    /// As [`run`](crate::run), for text that may have the described ops.
    pub fn run(&self, text: impl Into<String>, pipeline: &str) -> Result<String, Error> {
        let pipeline = Pipeline::parse(pipeline)?;
        let _weights = tenbuf_ir::WeightScope::open();
        crate::transform_and_print(self.parse("<input>", text)?, &pipeline)
    }
}

fn description(model: &'static Model) -> &'static dyn Description {
    match model.runs {
        Some(runs) => Box::leak(Box::new(regions::Holder(*model, runs))),
        None if model.yields => &regions::Terminator,
        None if model.loads.is_some() || model.stores.is_some() => Box::leak(Box::new(bridge::Bridge(*model))),
        None => model,
    }
}

impl Catalog for OpModels {
    fn kind(&self, name: &str) -> Option<OpKind> {
        let default = || self.tables.get(&[name.split_once('.')?.0, ".*"].concat());
        let table: &'static Table = self.tables.get(name).or_else(default)?;
        let mut kinds = table.kinds.lock().unwrap_or_else(PoisonError::into_inner);
        kinds.get(name).copied().or_else(|| {
            let kind = OpKind::described(name, description(&table.model));
            kinds.insert(kind.name(), kind);
            Some(kind)
        })
    }
}
