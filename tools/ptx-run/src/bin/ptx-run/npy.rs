//! NumPy's file format.

use std::error::Error;
use std::io::{self, Write};

use npyz::{Endianness, NpyHeader, Order};
use ptxir_backend::plan::{DType, Tensor, TensorType};

/// NumPy's codes. The first for a type is the one written. It stores bf16 as two opaque bytes.
const CODES: [(&str, DType); 13] = [
    ("b1", DType::I1),
    ("i1", DType::I8),
    ("i2", DType::I16),
    ("i4", DType::I32),
    ("i8", DType::I64),
    ("u1", DType::I8),
    ("u2", DType::I16),
    ("u4", DType::I32),
    ("u8", DType::I64),
    ("f2", DType::F16),
    ("V2", DType::BF16),
    ("f4", DType::F32),
    ("f8", DType::F64),
];

pub(crate) fn decode(mut file: &[u8]) -> Result<Tensor, Box<dyn Error + Send + Sync>> {
    let header = NpyHeader::from_reader(&mut file).map_err(|error| format!("not a .npy file: {error}"))?;
    let unsupported = || format!("the element type {} is not supported", header.dtype().descr());
    let npyz::DType::Plain(element) = header.dtype() else { return Err(unsupported().into()) };
    let code = format!("{}{}", element.type_char(), element.size_field());
    let &(_, dtype) = CODES.iter().find(|(known, _)| *known == code).ok_or_else(unsupported)?;
    let ty = TensorType::new(dtype, header.shape());
    if ty.size_bytes() != Some(file.len() as u64) {
        return Err(format!("{} bytes of data do not make a {ty}", file.len()).into());
    }
    let mut bytes = match header.order() {
        Order::C => file.to_vec(),
        Order::Fortran => to_row_major(file, &ty, header.strides()),
    };
    if element.endianness() == Endianness::Big {
        bytes.chunks_exact_mut(dtype.size_bytes()).for_each(<[u8]>::reverse);
    }
    Ok(Tensor::new(ty, bytes).expect("the size was checked"))
}

fn to_row_major(data: &[u8], ty: &TensorType, strides: &[u64]) -> Vec<u8> {
    let size = ty.dtype.size_bytes();
    let element = |position: usize| {
        let dimensions = ty.shape.iter().zip(strides).rev();
        let (_, offset) = dimensions.fold((position as u64, 0), |(rest, offset), (extent, stride)| {
            (rest / extent, offset + rest % extent * stride)
        });
        &data[offset as usize * size..][..size]
    };
    (0..data.len() / size).flat_map(element).copied().collect()
}

/// npyz writes only typed elements, and has no type for bf16.
pub(crate) fn encode(out: &mut dyn Write, tensor: &Tensor) -> io::Result<()> {
    const MAGIC_AND_VERSION: &[u8] = b"\x93NUMPY\x01\x00";
    let ty = tensor.ty();
    let inexpressible = || io::Error::other(format!("a .npy file cannot hold {ty}"));
    let (code, _) = CODES.iter().find(|(_, dtype)| *dtype == ty.dtype).ok_or_else(inexpressible)?;
    let shape: String = ty.shape.iter().map(|extent| format!("{extent},")).collect();
    let text = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({shape})}}");
    // The header ends in a newline, at a multiple of 64 bytes from the start of the file.
    let prefix = MAGIC_AND_VERSION.len() + size_of::<u16>();
    let length = (prefix + text.len() + 1).next_multiple_of(64) - prefix;
    out.write_all(MAGIC_AND_VERSION)?;
    out.write_all(&u16::try_from(length).map_err(|_| inexpressible())?.to_le_bytes())?;
    writeln!(out, "{text:width$}", width = length - 1)?;
    out.write_all(tensor.bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(header: &str, data: &[u8]) -> Vec<u8> {
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
    }

    #[test]
    fn every_type_and_rank_reads_back() {
        for (_, dtype) in CODES {
            for shape in [&[][..], &[0], &[3], &[2, 3]] {
                let ty = TensorType::new(dtype, shape);
                let tensor = Tensor::new(ty.clone(), Vec::from_iter(0..ty.size_bytes().unwrap() as u8)).unwrap();
                let mut file = Vec::new();
                encode(&mut file, &tensor).unwrap();
                assert_eq!(decode(&file).unwrap(), tensor);
            }
        }
    }

    #[test]
    fn column_major_big_endian_data_is_converted() {
        let header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)}";
        let tensor = decode(&file(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6])).unwrap();
        assert_eq!(tensor.bytes()[..], [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]);
    }

    #[test]
    fn short_data_and_foreign_types_are_refused() {
        let error = |descr| {
            let header = format!("{{'descr': '{descr}', 'fortran_order': True, 'shape': (2,)}}");
            decode(&file(&header, &[0; 7])).unwrap_err().to_string()
        };
        assert_eq!(error("<f4"), "7 bytes of data do not make a tensor<2xf32>");
        assert_eq!(error("<c8"), "the element type '<c8' is not supported");
    }
}
