//! Tensor maps: what `cuTensorMapEncodeTiled` takes, and refuses.

use crate::Buffer;

/// A tiled `CUtensorMap`, passed by value as a 128-byte parameter. Dimensions are listed innermost first.
///
/// Outside `dims`, loads give zero and stores are dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorMap {
    /// The buffer that the tensor is in.
    pub buffer: Buffer,
    /// Where in the buffer the tensor starts.
    pub offset_bytes: u64,
    /// 1, 2, 4 or 8.
    pub element_bytes: u32,
    /// The extents of the tensor, in elements.
    pub dims: Vec<u64>,
    /// The stride of each dimension but the first.
    pub strides_bytes: Vec<u64>,
    /// The extents of what one instruction copies, in elements.
    pub box_dims: Vec<u32>,
    /// The span of the swizzle in shared memory: 32, 64 or 128, or 0 for none.
    pub swizzle_bytes: u32,
}

impl TensorMap {
    /// Starts the bytes of a map. The rest are opaque on a GPU too, so they only number the launch's argument.
    const SIGNATURE: [u8; 8] = *b"tensmap\0";

    /// A map of a tensor at the start of `buffer`, without a swizzle.
    pub fn new(
        buffer: Buffer,
        element_bytes: u32,
        dims: Vec<u64>,
        strides_bytes: Vec<u64>,
        box_dims: Vec<u32>,
    ) -> Self {
        Self { buffer, offset_bytes: 0, element_bytes, dims, strides_bytes, box_dims, swizzle_bytes: 0 }
    }

    /// Sets where in the buffer the tensor starts.
    #[must_use]
    pub fn with_offset_bytes(self, offset_bytes: u64) -> Self {
        Self { offset_bytes, ..self }
    }

    /// Sets the span of the swizzle.
    #[must_use]
    pub fn with_swizzle_bytes(self, swizzle_bytes: u32) -> Self {
        Self { swizzle_bytes, ..self }
    }

    pub(crate) fn encode(&self, argument: usize) -> Result<Vec<u8>, String> {
        self.check().map_err(|why| format!("the tensor map in argument {argument} {why}"))?;
        let mut bytes = [Self::SIGNATURE, (argument as u64).to_le_bytes()].concat();
        bytes.resize(128, 0);
        Ok(bytes)
    }

    /// The argument that the first 16 bytes of a map stand for.
    pub(crate) fn decode(start: u128) -> Option<usize> {
        (start as u64 == u64::from_le_bytes(Self::SIGNATURE)).then_some((start >> 64) as usize)
    }

    fn check(&self) -> Result<(), &'static str> {
        let require = |holds: bool, why| if holds { Ok(()) } else { Err(why) };
        let rank = self.dims.len();
        require((1..=5).contains(&rank), "must have 1 to 5 dimensions")?;
        let is_complete = self.box_dims.len() == rank && self.strides_bytes.len() == rank - 1;
        require(is_complete, "needs a box extent for each dimension, and a stride for all but the first")?;
        require([1, 2, 4, 8].contains(&self.element_bytes), "must have elements of 1, 2, 4 or 8 bytes")?;
        require(self.dims.iter().all(|dim| (1..=1 << 32).contains(dim)), "must have extents from 1 to 2^32")?;
        require(self.box_dims.iter().all(|dim| (1..=256).contains(dim)), "must have box extents from 1 to 256")?;
        let is_sound = |&bytes: &u64| bytes.is_multiple_of(16) && bytes < 1 << 40;
        let are_sound = self.strides_bytes.iter().chain([&self.offset_bytes]).all(is_sound);
        require(are_sound, "must have an offset and strides that are multiples of 16, below 2^40")?;
        let row_bytes = self.box_dims[0] * self.element_bytes;
        require(row_bytes.is_multiple_of(16), "must have box rows of a multiple of 16 bytes")?;
        require([0, 32, 64, 128].contains(&self.swizzle_bytes), "must have a swizzle of 0, 32, 64 or 128 bytes")?;
        require([0, row_bytes].contains(&self.swizzle_bytes), "must have box rows as long as its swizzle")?;
        let box_bytes = self.box_dims.iter().fold(u64::from(self.element_bytes), |all, &dim| all * u64::from(dim));
        require(box_bytes <= 1 << 18, "has a box that is larger than shared memory")
    }
}
