//! A tensor in one line.

use ptxir_backend::plan::Tensor;

use super::element::{Element, elements};

const SHOWN_IN_FULL: usize = 8;
const LEADING: usize = 4;

/// The type and the elements; of a long tensor, the first few, the range, the mean and the number of NaNs.
pub fn summarize(tensor: &Tensor) -> String {
    let first = |count| elements(tensor).take(count).map(|element| element.to_string()).collect::<Vec<_>>().join(", ");
    let (ty, count) = (tensor.ty(), elements(tensor).len());
    if count <= SHOWN_IN_FULL {
        return format!("{ty} = [{}]", first(count));
    }
    let mut summary = format!("{ty} = [{}, ...]", first(LEADING));
    let (mut range, mut sum, mut numbers) = (None::<(Element, Element)>, 0.0, 0);
    for element in elements(tensor).filter(|element| !element.to_f64().is_nan()) {
        let (min, max) = range.unwrap_or((element, element));
        range = Some((if element < min { element } else { min }, if element > max { element } else { max }));
        sum += element.to_f64();
        numbers += 1;
    }
    if let Some((min, max)) = range {
        let mean = sum / numbers as f64;
        let mean = if matches!(min, Element::Double(_)) { Element::Double(mean) } else { Element::Single(mean as f32) };
        summary += &format!(", min {min}, max {max}, mean {mean}");
    }
    if numbers < count {
        summary += &format!(", {} NaN", count - numbers);
    }
    summary
}
