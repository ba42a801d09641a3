//! `#sparse_tensor.encoding`: how the dimensions of a tensor map to levels of storage.

mod syntax;
mod verify;

use tenbuf_ir::{AffineExpr, AffineMap, AffineOp, Attr, DYNAMIC, Dict, Type};

const NAME: &str = "sparse_tensor.encoding";

/// How a level stores its coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// All coordinates are there, and none is stored.
    Dense,
    /// As dense, but the levels below are stored apart for each coordinate.
    Batch,
    /// Positions mark off the stored coordinates of each parent.
    Compressed,
    /// As compressed, with room to spare between parents.
    LooseCompressed,
    /// Each parent has one coordinate.
    Singleton,
    /// Of each block of `m` coordinates, `n` are stored.
    Structured,
}

impl Format {
    const KEYWORDS: [(Format, &str); 6] = [
        (Self::Dense, "dense"),
        (Self::Batch, "batch"),
        (Self::Compressed, "compressed"),
        (Self::LooseCompressed, "loose_compressed"),
        (Self::Singleton, "singleton"),
        (Self::Structured, "structured"),
    ];

    /// Whether the level has an array of positions.
    pub fn has_positions(self) -> bool {
        matches!(self, Self::Compressed | Self::LooseCompressed)
    }

    /// Whether the level has an array of coordinates.
    pub fn has_coordinates(self) -> bool {
        !matches!(self, Self::Dense | Self::Batch)
    }
}

/// One level of storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Level {
    /// How it stores its coordinates.
    pub format: Format,
    /// Whether a coordinate may repeat under one parent.
    pub nonunique: bool,
    /// Whether its coordinates may be in any order.
    pub nonordered: bool,
    /// Whether a singleton level has an array of its own, rather than sharing its parent's.
    pub soa: bool,
    /// The `n` and `m` of a structured level.
    pub structure: [i64; 2],
}

impl Level {
    fn to_attr(self) -> Attr {
        let [n, m] = self.structure;
        Attr::i64_array(&[self.format as i64, self.nonunique.into(), self.nonordered.into(), self.soa.into(), n, m])
    }

    fn from_attr(attr: Attr) -> Option<Self> {
        let &[format, nonunique, nonordered, soa, n, m] = attr.as_i64_array()? else { return None };
        let (format, _) = *Format::KEYWORDS.get(usize::try_from(format).ok()?)?;
        Some(Level { format, nonunique: nonunique != 0, nonordered: nonordered != 0, soa: soa != 0, structure: [n, m] })
    }
}

/// The contents of a `#sparse_tensor.encoding`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Encoding {
    /// The levels, outermost first.
    pub levels: Vec<Level>,
    /// The coordinate at each level, from those of the dimensions.
    pub dim_to_level: AffineMap,
    /// A `#sparse_tensor<slice(..)>` for each dimension, or none at all.
    pub slices: Vec<Attr>,
    /// Those of `posWidth`, `crdWidth`, `explicitVal` and `implicitVal` that are not at their default.
    options: Dict,
}

impl Encoding {
    /// The encoding of `ty`, if it is a sparse tensor.
    pub fn of(ty: Type) -> Option<Self> {
        Self::from_attr(ty.encoding()?)
    }

    /// The contents of `attr`, if it is an encoding.
    pub fn from_attr(attr: Attr) -> Option<Self> {
        Self::from_params(attr.as_dialect().filter(|item| item.name.as_str() == NAME)?.params)
    }

    fn from_params(params: &[Attr]) -> Option<Self> {
        let [levels, map, slices, options] = *params else { return None };
        Some(Encoding {
            levels: levels.as_array()?.iter().map(|&level| Level::from_attr(level)).collect::<Option<_>>()?,
            dim_to_level: map.as_affine_map()?,
            slices: slices.as_array()?.to_vec(),
            options: options.as_dict()?,
        })
    }

    fn to_params(&self) -> Vec<Attr> {
        let levels: Vec<Attr> = self.levels.iter().map(|level| level.to_attr()).collect();
        let map = Attr::affine_map(self.dim_to_level);
        vec![Attr::array(&levels), map, Attr::array(&self.slices), Attr::dict(self.options)]
    }

    /// The type of a stored position.
    pub fn position_type(&self) -> Type {
        self.integer_type("posWidth")
    }

    /// The type of a stored coordinate.
    pub fn coordinate_type(&self) -> Type {
        self.integer_type("crdWidth")
    }

    fn integer_type(&self, option: &str) -> Type {
        self.options.get(option).and_then(Attr::as_int).map_or(Type::index(), |width| Type::int(width as u32))
    }

    /// The size of each level, for dimensions of these sizes.
    pub fn level_shape(&self, shape: &[i64]) -> Vec<i64> {
        let symbols: Vec<_> = (0..self.dim_to_level.symbols()).map(AffineExpr::symbol).collect();
        let last = |(dim, &size): (usize, &i64)| if size == DYNAMIC { AffineExpr::dim(dim) } else { (size - 1).into() };
        let last: Vec<_> = shape.iter().enumerate().map(last).collect();
        let size = |expr: &AffineExpr| {
            let expr = expr.replace(&last, &symbols);
            let modulus = || expr.as_binary(AffineOp::Mod)?.1.as_constant();
            expr.as_constant().map(|last| last.saturating_add(1)).or_else(modulus).unwrap_or(DYNAMIC)
        };
        self.dim_to_level.results().iter().map(size).collect()
    }

    /// Whether the levels from `start` on are a list of coordinate tuples.
    pub(crate) fn is_coordinate_list(&self, start: usize) -> bool {
        self.levels[start].format.has_positions()
            && self.levels[start + 1..].iter().all(|level| level.format == Format::Singleton)
    }

    /// The first of the trailing levels whose coordinates share one array.
    pub(crate) fn shared_coordinates_start(&self) -> Option<usize> {
        let singletons = self.levels.iter().rev().take_while(|it| it.format == Format::Singleton && !it.soa).count();
        (self.levels.len() - singletons).checked_sub(1).filter(|_| singletons > 0)
    }

    /// The encoding without all that does not bear on the sizes of the storage.
    pub(crate) fn for_specifier(&self) -> Attr {
        let levels: Vec<Level> = self.levels.iter().map(|&level| Level { nonordered: false, ..level }).collect();
        let dim_to_level = AffineMap::identity(levels.len());
        // MLIR keeps it apart from a tensor's encoding that reads the same, and gives each an alias of its own.
        let options = Dict::empty().with("specifier", Attr::unit());
        let stripped = Encoding { levels, dim_to_level, slices: self.slices.clone(), options };
        Attr::dialect(NAME, &stripped.to_params())
    }
}
