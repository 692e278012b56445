//! Shaped constants, and the resources at the end of a file.

use ptxir_core::{Attr, AttrKind, Type};

use super::OpPrinter;

/// A constant with more elements than this is printed in hexadecimal.
const LONGEST_DECIMAL: usize = 100;

impl OpPrinter<'_> {
    /// A dense, sparse or resource constant, without its type.
    pub(super) fn shaped_constant(&mut self, attr: Attr) -> &mut Self {
        let ir = self.ir;
        match *attr.kind(ir) {
            AttrKind::DenseResource { name, .. } => {
                let next = self.resources.len();
                self.resources.entry(name).or_insert(next);
                self.text("dense_resource<").keyword_or_string(name.as_str(ir))
            }
            AttrKind::Sparse { indices, values, .. } if !self.is_elided(indices) && !self.is_elided(values) => {
                self.text("sparse<");
                if self.count(indices) == 0 {
                    self
                } else {
                    self.elements(indices, false).text(", ").elements(values, true)
                }
            }
            AttrKind::Dense { .. } | AttrKind::DenseStrings { .. } if !self.is_elided(attr) => {
                self.text("dense<").elements(attr, true)
            }
            _ => self.text("dense_resource<__elided__"),
        }
        .text(">")
    }

    /// How many elements a dense constant holds: one for a splat.
    fn count(&self, attr: Attr) -> usize {
        match attr.kind(self.ir) {
            AttrKind::Dense { ty, data } => match ty.element_or_self(self.ir).byte_width(self.ir) {
                Some(width @ 1..) => data.len() / width,
                _ => (ty.element_count(self.ir) != Some(0)).into(),
            },
            AttrKind::DenseStrings { strings, .. } => strings.len(),
            _ => 0,
        }
    }

    fn is_elided(&self, attr: Attr) -> bool {
        self.options.elide_elements_over.is_some_and(|limit| self.count(attr) as u64 > limit.max(1))
    }

    fn elements(&mut self, attr: Attr, allow_hex: bool) -> &mut Self {
        let (ir, count) = (self.ir, self.count(attr));
        match *attr.kind(ir) {
            AttrKind::DenseStrings { ty, ref strings } => {
                self.nested_lists(ty, count, |printer, index| printer.byte_string(&strings[index]))
            }
            AttrKind::Dense { ty, ref data } => {
                let (element, width) = (ty.element_or_self(ir), data.len() / count.max(1));
                if count <= LONGEST_DECIMAL || !allow_hex {
                    self.nested_lists(ty, count, |printer, index| {
                        printer.element(element, &data[index * width..][..width])
                    })
                } else if element.bit_width(ir) == Some(1) {
                    let pack = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | (bit & 1));
                    self.text("\"0x").hex(&data.chunks(8).map(pack).collect::<Vec<_>>()).text("\"")
                } else {
                    self.text("\"0x").hex(data).text("\"")
                }
            }
            _ => self,
        }
    }

    /// `[[a, b], [c, d]]`, or one element for a splat.
    fn nested_lists(&mut self, ty: Type, count: usize, element: impl Fn(&mut Self, usize) -> &mut Self) -> &mut Self {
        let shape = ty.shape(self.ir).filter(|_| count > 1).unwrap_or_default();
        // How many lists start at an element.
        let starts = |index: usize| {
            let sizes = shape.iter().rev().scan(1, |size, &extent| {
                *size *= extent as usize;
                Some(*size)
            });
            sizes.take_while(|&size| index.is_multiple_of(size)).count()
        };
        self.list(0..count, |printer, index| {
            printer.out.extend(std::iter::repeat_n('[', starts(index)));
            element(printer, index).out.extend(std::iter::repeat_n(']', starts(index + 1)));
            printer
        })
    }

    fn hex(&mut self, bytes: &[u8]) -> &mut Self {
        let mut buffer = [0; 2048];
        self.out.reserve(2 * bytes.len());
        for chunk in bytes.chunks(buffer.len() / 2) {
            let digits = const_hex::encode_to_str_upper(chunk, &mut buffer[..2 * chunk.len()]);
            self.text(digits.expect("there are two digits for each byte"));
        }
        self
    }

    /// The blobs of the resources that were printed.
    pub(super) fn resource_section(&mut self) {
        let ir = self.ir;
        let mut blobs: Vec<_> =
            self.resources.iter().filter_map(|(&name, &rank)| Some((rank, name, ir.blob(name)?))).collect();
        if blobs.is_empty() {
            return;
        }
        blobs.sort_by_key(|entry| entry.0);
        self.out
            .reserve_exact(blobs.iter().map(|(_, name, blob)| 2 * blob.data.len() + name.as_str(ir).len() + 80).sum());
        self.text("\n{-#\n  dialect_resources: {\n    builtin: {");
        for (index, (_, name, blob)) in blobs.into_iter().enumerate() {
            self.text(if index > 0 { ",\n      " } else { "\n      " }).keyword_or_string(name.as_str(ir));
            self.text(": \"0x").hex(&blob.alignment.to_le_bytes()).hex(&blob.data).text("\"");
        }
        self.text("\n    }\n  }\n#-}\n");
    }
}
