//! The named ops, as data.

use super::ElementwiseKind::{self, *};
use super::TypeFn;
use Formula::*;
use Properties::*;

/// What the body of a named op computes. Inputs are first converted to the output's type, except by `Apply`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Formula {
    /// `out = a`
    Convert,
    /// `out = f(inputs)`
    Apply(ElementwiseKind),
    /// `out = f(inputs)`, where the `kind` attribute names `f`.
    ApplyKind,
    /// `out += a * b`
    MulAdd,
    /// `out += (a - a_zero) * (b - b_zero)`
    Quantized,
    /// `out = f(out, a)`; the second input gives only the size of the window.
    Pool(ElementwiseKind, TypeFn),
    /// A pseudo-random number between two bounds, from a seed and the element's position.
    Random,
}

impl Formula {
    /// What the reference says of an op with this formula.
    pub(super) fn docs(self) -> &'static str {
        match self {
            Convert => "Writes its input, converted to the output's type, to each element of the output.",
            Apply(_) => "Applies the function that it is named after to the elements of its inputs.",
            ApplyKind => "Applies the function that `kind` names to the elements of its inputs.",
            MulAdd => "Adds the products of its two inputs' elements to the output, over its reduction loops.",
            Quantized => "Adds `(a - a_zero) * (b - b_zero)` to the output, over its reduction loops.",
            Pool(..) => "Folds each window of its first input into the output. The second gives the window's size.",
            Random => "Fills the output with pseudo-random numbers between two bounds, from a seed.",
        }
    }

    /// The number of inputs.
    pub(super) fn inputs(self) -> usize {
        match self {
            Convert => 1,
            Apply(function) => function.arity(),
            ApplyKind => unreachable!("the op's `kind` decides"),
            MulAdd | Pool(..) => 2,
            Random => 3,
            Quantized => 4,
        }
    }
}

/// Which attributes a named op declares.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Properties {
    Plain,
    /// `cast`
    Cast,
    /// `strides` and `dilations`
    Windowed,
    /// `cast`, and `indexing_maps` that may transpose or broadcast what the subscripts say.
    Product,
    /// `cast`, and `indexing_maps` in place of subscripts.
    Contraction,
    /// `kind`, and `indexing_maps` in place of subscripts.
    Function,
}

/// One named op.
pub(super) struct Row {
    pub(super) name: &'static str,
    pub(super) properties: Properties,
    /// A letter for each loop, outermost first. A loop that the output lacks is a reduction.
    pub(super) loops: &'static str,
    /// The loops that index each operand, separated by commas; `*` is all the dimensions of the output, or none
    /// for a scalar. In the first operand, `h` stands for `h * stride + H * dilation` if there is a loop `H`.
    pub(super) subscripts: &'static str,
    pub(super) formula: Formula,
}

const SUM: Formula = Pool(Add, TypeFn::Signed);
const MAX: Formula = Pool(MaxSigned, TypeFn::Signed);
const MIN: Formula = Pool(MinSigned, TypeFn::Signed);
const UNSIGNED_MAX: Formula = Pool(MaxUnsigned, TypeFn::Unsigned);
const UNSIGNED_MIN: Formula = Pool(MinUnsigned, TypeFn::Unsigned);

macro_rules! rows {
    ($($name:ident $properties:ident $loops:literal $subscripts:literal $formula:expr;)*) => {
        &[$(Row {
            name: concat!("linalg.", stringify!($name)),
            properties: $properties,
            loops: $loops,
            subscripts: $subscripts,
            formula: $formula,
        }),*]
    };
}

pub(super) static ROWS: &[Row] = rows! {
    fill                         Plain       ""           ",*"                    Convert;
    fill_rng_2d                  Plain       "mn"         ",,,mn"                 Random;
    copy                         Cast        ""           "*,*"                   Convert;
    elementwise                  Function    ""           ""                      ApplyKind;
    exp                          Plain       ""           "*,*"                   Apply(Exp);
    log                          Plain       ""           "*,*"                   Apply(Log);
    abs                          Plain       ""           "*,*"                   Apply(Abs);
    ceil                         Plain       ""           "*,*"                   Apply(Ceil);
    floor                        Plain       ""           "*,*"                   Apply(Floor);
    negf                         Plain       ""           "*,*"                   Apply(NegF);
    reciprocal                   Plain       ""           "*,*"                   Apply(Reciprocal);
    round                        Plain       ""           "*,*"                   Apply(Round);
    sqrt                         Plain       ""           "*,*"                   Apply(Sqrt);
    rsqrt                        Plain       ""           "*,*"                   Apply(Rsqrt);
    square                       Plain       ""           "*,*"                   Apply(Square);
    tanh                         Plain       ""           "*,*"                   Apply(Tanh);
    erf                          Plain       ""           "*,*"                   Apply(Erf);
    add                          Plain       ""           "*,*,*"                 Apply(Add);
    sub                          Plain       ""           "*,*,*"                 Apply(Sub);
    mul                          Plain       ""           "*,*,*"                 Apply(Mul);
    div                          Plain       ""           "*,*,*"                 Apply(Div);
    div_unsigned                 Plain       ""           "*,*,*"                 Apply(DivUnsigned);
    max                          Plain       ""           "*,*,*"                 Apply(MaxSigned);
    min                          Plain       ""           "*,*,*"                 Apply(MinSigned);
    powf                         Plain       ""           "*,*,*"                 Apply(PowF);
    select                       Plain       ""           "*,*,*,*"               Apply(Select);

    contract                     Contraction ""           ""                      MulAdd;
    matmul                       Product     "mnk"        "mk,kn,mn"              MulAdd;
    batch_matmul                 Product     "bmnk"       "bmk,bkn,bmn"           MulAdd;
    batch_reduce_matmul          Product     "bmnk"       "bmk,bkn,mn"            MulAdd;
    quantized_matmul             Plain       "mnk"        "mk,kn,,,mn"            Quantized;
    quantized_batch_matmul       Plain       "bmnk"       "bmk,bkn,,,bmn"         Quantized;
    mmt4d                        Plain       "mnkxyz"     "mkxz,nkyz,mnxy"        MulAdd;
    batch_mmt4d                  Plain       "bmnkxyz"    "bmkxz,bnkyz,bmnxy"     MulAdd;
    matvec                       Plain       "mk"         "mk,k,m"                MulAdd;
    vecmat                       Plain       "nk"         "k,kn,n"                MulAdd;
    batch_matvec                 Plain       "bmk"        "bmk,bk,bm"             MulAdd;
    batch_vecmat                 Plain       "bnk"        "bk,bkn,bn"             MulAdd;
    dot                          Plain       "k"          "k,k,"                  MulAdd;

    conv_1d                      Plain       "wW"         "w,W,w"                 MulAdd;
    conv_2d                      Plain       "hwHW"       "hw,HW,hw"              MulAdd;
    conv_3d                      Plain       "dhwDHW"     "dhw,DHW,dhw"           MulAdd;
    conv_1d_nwc_wcf              Windowed    "nwfWc"      "nwc,Wcf,nwf"           MulAdd;
    conv_1d_ncw_fcw              Windowed    "nfwcW"      "ncw,fcW,nfw"           MulAdd;
    conv_2d_nhwc_hwcf            Windowed    "nhwfHWc"    "nhwc,HWcf,nhwf"        MulAdd;
    conv_2d_nhwc_hwcf_q          Windowed    "nhwfHWc"    "nhwc,HWcf,,,nhwf"      Quantized;
    conv_2d_nhwc_fhwc            Windowed    "nhwfHWc"    "nhwc,fHWc,nhwf"        MulAdd;
    conv_2d_nhwc_fhwc_q          Windowed    "nhwfHWc"    "nhwc,fHWc,,,nhwf"      Quantized;
    conv_2d_nchw_fchw            Windowed    "nfhwcHW"    "nchw,fcHW,nfhw"        MulAdd;
    conv_2d_nchw_fchw_q          Windowed    "nfhwcHW"    "nchw,fcHW,,,nfhw"      Quantized;
    conv_2d_ngchw_fgchw          Windowed    "ngfhwcHW"   "ngchw,fgcHW,ngfhw"     MulAdd;
    conv_2d_ngchw_gfchw          Windowed    "ngfhwcHW"   "ngchw,gfcHW,ngfhw"     MulAdd;
    conv_2d_ngchw_gfchw_q        Windowed    "ngfhwcHW"   "ngchw,gfcHW,,,ngfhw"   Quantized;
    conv_2d_nhwgc_gfhwc          Windowed    "nhwgfHWc"   "nhwgc,gfHWc,nhwgf"     MulAdd;
    conv_2d_nhwgc_gfhwc_q        Windowed    "nhwgfHWc"   "nhwgc,gfHWc,,,nhwgf"   Quantized;
    conv_3d_ndhwc_dhwcf          Windowed    "ndhwfDHWc"  "ndhwc,DHWcf,ndhwf"     MulAdd;
    conv_3d_ndhwc_dhwcf_q        Windowed    "ndhwfDHWc"  "ndhwc,DHWcf,,,ndhwf"   Quantized;
    conv_3d_ncdhw_fcdhw          Windowed    "nfdhwcDHW"  "ncdhw,fcDHW,nfdhw"     MulAdd;

    depthwise_conv_1d_nwc_wc     Windowed    "nwcW"       "nwc,Wc,nwc"            MulAdd;
    depthwise_conv_1d_ncw_cw     Windowed    "nwcW"       "ncw,cW,ncw"            MulAdd;
    depthwise_conv_1d_nwc_wcm    Windowed    "nwcmW"      "nwc,Wcm,nwcm"          MulAdd;
    depthwise_conv_2d_nhwc_hwc   Windowed    "nhwcHW"     "nhwc,HWc,nhwc"         MulAdd;
    depthwise_conv_2d_nhwc_hwc_q Windowed    "nhwcHW"     "nhwc,HWc,,,nhwc"       Quantized;
    depthwise_conv_2d_nchw_chw   Windowed    "nhwcHW"     "nchw,cHW,nchw"         MulAdd;
    depthwise_conv_2d_nhwc_hwcm  Windowed    "nhwcmHW"    "nhwc,HWcm,nhwcm"       MulAdd;
    depthwise_conv_2d_nhwc_hwcm_q Windowed    "nhwcmHW"    "nhwc,HWcm,,,nhwcm"     Quantized;
    depthwise_conv_3d_ndhwc_dhwc Windowed    "ndhwDHWc"   "ndhwc,DHWc,ndhwc"      MulAdd;
    depthwise_conv_3d_ncdhw_cdhw Windowed    "ndhwDHWc"   "ncdhw,cDHW,ncdhw"      MulAdd;
    depthwise_conv_3d_ndhwc_dhwcm Windowed    "ndhwmDHWc"  "ndhwc,DHWcm,ndhwcm"    MulAdd;

    pooling_nwc_sum              Windowed    "nwcW"       "nwc,W,nwc"             SUM;
    pooling_nwc_max              Windowed    "nwcW"       "nwc,W,nwc"             MAX;
    pooling_nwc_min              Windowed    "nwcW"       "nwc,W,nwc"             MIN;
    pooling_nwc_max_unsigned     Windowed    "nwcW"       "nwc,W,nwc"             UNSIGNED_MAX;
    pooling_nwc_min_unsigned     Windowed    "nwcW"       "nwc,W,nwc"             UNSIGNED_MIN;
    pooling_ncw_sum              Windowed    "ncwW"       "ncw,W,ncw"             SUM;
    pooling_ncw_max              Windowed    "ncwW"       "ncw,W,ncw"             MAX;
    pooling_nhwc_sum             Windowed    "nhwcHW"     "nhwc,HW,nhwc"          SUM;
    pooling_nhwc_max             Windowed    "nhwcHW"     "nhwc,HW,nhwc"          MAX;
    pooling_nhwc_min             Windowed    "nhwcHW"     "nhwc,HW,nhwc"          MIN;
    pooling_nhwc_max_unsigned    Windowed    "nhwcHW"     "nhwc,HW,nhwc"          UNSIGNED_MAX;
    pooling_nhwc_min_unsigned    Windowed    "nhwcHW"     "nhwc,HW,nhwc"          UNSIGNED_MIN;
    pooling_nchw_sum             Windowed    "nchwHW"     "nchw,HW,nchw"          SUM;
    pooling_nchw_max             Windowed    "nchwHW"     "nchw,HW,nchw"          MAX;
    pooling_ndhwc_sum            Windowed    "ndhwcDHW"   "ndhwc,DHW,ndhwc"       SUM;
    pooling_ndhwc_max            Windowed    "ndhwcDHW"   "ndhwc,DHW,ndhwc"       MAX;
    pooling_ndhwc_min            Windowed    "ndhwcDHW"   "ndhwc,DHW,ndhwc"       MIN;
};

#[cfg(test)]
mod tests {
    use super::ROWS;

    #[test]
    fn each_row_has_a_subscript_for_each_operand_and_uses_exactly_its_loops() {
        for row in ROWS.iter().filter(|row| !row.subscripts.is_empty()) {
            assert_eq!(row.subscripts.split(',').count(), row.formula.inputs() + 1, "{}", row.name);
            let mut used: Vec<char> = row.subscripts.chars().filter(char::is_ascii_alphabetic).collect();
            let mut loops: Vec<char> = row.loops.chars().collect();
            used.sort_unstable();
            used.dedup();
            loops.sort_unstable();
            assert_eq!(used, loops, "{}", row.name);
        }
    }
}
