//! Tensors in host memory, and safetensors files of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs, io};

use ptxir_core::Type;
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::FileError;
use crate::common::lists::sort_by_key;

/// An element type. Integers have no sign of their own, as in MLIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DType {
    /// A boolean: one byte, 0 or 1.
    I1,
    /// An 8-bit integer.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer, or an `index`.
    I64,
    /// IEEE binary16.
    F16,
    /// The upper half of an IEEE binary32.
    BF16,
    /// IEEE binary32.
    F32,
    /// IEEE binary64.
    F64,
}

impl DType {
    /// How a buffer holds scalars of this type, if it can.
    pub fn of(element: Type) -> Option<Self> {
        Some(match element {
            Type::I1 => Self::I1,
            Type::I8 => Self::I8,
            Type::I16 => Self::I16,
            Type::I32 => Self::I32,
            Type::I64 | Type::INDEX => Self::I64,
            Type::F16 => Self::F16,
            Type::BF16 => Self::BF16,
            Type::F32 => Self::F32,
            Type::F64 => Self::F64,
            _ => return None,
        })
    }

    /// The bytes that one element takes.
    pub fn size_bytes(self) -> usize {
        self.to_safetensors().bitsize() / 8
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    fn to_safetensors(self) -> Dtype {
        match self {
            Self::I1 => Dtype::BOOL,
            Self::I8 => Dtype::I8,
            Self::I16 => Dtype::I16,
            Self::I32 => Dtype::I32,
            Self::I64 => Dtype::I64,
            Self::F16 => Dtype::F16,
            Self::BF16 => Dtype::BF16,
            Self::F32 => Dtype::F32,
            Self::F64 => Dtype::F64,
        }
    }

    fn from_safetensors(dtype: Dtype) -> Option<Self> {
        Some(match dtype {
            Dtype::BOOL => Self::I1,
            Dtype::I8 | Dtype::U8 => Self::I8,
            Dtype::I16 | Dtype::U16 => Self::I16,
            Dtype::I32 | Dtype::U32 => Self::I32,
            Dtype::I64 | Dtype::U64 => Self::I64,
            Dtype::F16 => Self::F16,
            Dtype::BF16 => Self::BF16,
            Dtype::F32 => Self::F32,
            Dtype::F64 => Self::F64,
            _ => return None,
        })
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The name in a plan is also MLIR's.
        self.serialize(f)
    }
}

/// An element type and a shape. It prints as in MLIR: `tensor<4x8xf32>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TensorType {
    /// The element type.
    pub dtype: DType,
    /// The extents, outermost first.
    pub shape: Vec<u64>,
}

impl TensorType {
    /// Pairs an element type with a shape.
    pub fn new(dtype: DType, shape: impl Into<Vec<u64>>) -> Self {
        Self { dtype, shape: shape.into() }
    }

    /// The bytes that such a tensor takes, or `None` if they are too many for a signed 64-bit offset.
    pub fn size_bytes(&self) -> Option<u64> {
        let size = self.shape.iter().fold(self.dtype.size_bytes() as u64, |size, &extent| size.saturating_mul(extent));
        i64::try_from(size).is_ok().then_some(size)
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("tensor<")?;
        self.shape.iter().try_for_each(|extent| write!(f, "{extent}x"))?;
        write!(f, "{}>", self.dtype)
    }
}

/// A dense, row-major, little-endian array in host memory. Clones share their bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    ty: TensorType,
    bytes: Arc<[u8]>,
}

/// Tensors by name.
pub type Tensors = BTreeMap<String, Tensor>;

impl Tensor {
    /// A tensor of these bytes, or `None` if they are not as many as the type takes.
    pub fn new(ty: TensorType, bytes: impl Into<Arc<[u8]>>) -> Option<Self> {
        let bytes = bytes.into();
        (ty.size_bytes() == Some(bytes.len() as u64)).then_some(Self { ty, bytes })
    }

    /// The element type and shape.
    pub fn ty(&self) -> &TensorType {
        &self.ty
    }

    /// The elements.
    pub fn bytes(&self) -> &Arc<[u8]> {
        &self.bytes
    }
}

/// Reads a safetensors file. Unsigned integers keep their bits and lose their sign.
pub fn read_tensors(path: &Path) -> Result<Tensors, FileError> {
    let contents = fs::read(path).map_err(|error| FileError::new(path, error))?;
    let file = SafeTensors::deserialize(&contents)
        .map_err(|error| FileError::new(path, format!("not a safetensors file: {error}")))?;
    let by_name: BTreeMap<_, _> = file.iter().collect();
    let read_one = |(name, view): (&str, safetensors::tensor::TensorView<'_>)| {
        let shape: Vec<u64> = view.shape().iter().map(|&extent| extent as u64).collect();
        DType::from_safetensors(view.dtype())
            .and_then(|dtype| Tensor::new(TensorType::new(dtype, shape), view.data()))
            .map(|tensor| (name.to_owned(), tensor))
            .ok_or_else(|| FileError::new(path, format!("`{name}` has the unsupported type {}", view.dtype())))
    };
    by_name.into_iter().map(read_one).collect()
}

/// Writes a safetensors file, without a second copy of the tensors in memory.
pub fn write_tensors(out: &mut dyn io::Write, tensors: &Tensors) -> io::Result<()> {
    // Widest elements first, so that each tensor is aligned.
    let mut ordered: Vec<_> = tensors.iter().collect();
    sort_by_key(&mut ordered, |(_, tensor)| Reverse(tensor.ty.dtype.size_bytes()));
    let mut end = 0;
    let entries = ordered.iter().map(|&(name, Tensor { ty, bytes })| {
        end += bytes.len();
        let shape = ty.shape.iter().map(|&extent| extent as usize).collect();
        (name.clone(), TensorInfo { dtype: ty.dtype.to_safetensors(), shape, data_offsets: (end - bytes.len(), end) })
    });
    let mut header = serde_json::to_vec(&Metadata::new(None, entries.collect()).map_err(io::Error::other)?)?;
    header.resize(header.len().next_multiple_of(8), b' ');
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)?;
    ordered.iter().try_for_each(|(_, tensor)| out.write_all(&tensor.bytes))
}
