//! A compiled program, in memory and on disk.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::file::{Staged, is_stream, read_text, replaces};
use super::{Buffer, FileError, Plan, PlanError, Tensor, TensorType, Tensors, read_tensors, write_tensors};

/// PTX with all that is needed to run it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Program {
    /// One PTX module, holding every kernel.
    pub ptx: String,
    /// The buffers and launches.
    pub plan: Plan,
    /// The little-endian bytes of each constant buffer, by name.
    pub constants: BTreeMap<String, Arc<[u8]>>,
    /// The compiler's warnings and remarks, as text for the user. It is not saved.
    pub log: String,
}

impl Program {
    /// Puts a program together and validates it.
    pub fn new(ptx: impl Into<String>, plan: Plan, constants: BTreeMap<String, Arc<[u8]>>) -> Result<Self, PlanError> {
        let program = Self { ptx: ptx.into(), plan, constants, log: String::new() };
        program.validate()?;
        Ok(program)
    }

    /// Checks the plan, and that the constants are exactly those that it declares.
    pub fn validate(&self) -> Result<(), PlanError> {
        self.weights().map(drop)
    }

    /// Reads the PTX, the plan, and the weights file that the plan names.
    pub fn load(ptx_path: &Path, plan_path: &Path) -> Result<Self, FileError> {
        let ptx = read_text(ptx_path)?;
        let plan = Plan::from_json(&read_text(plan_path)?).map_err(|error| FileError::new(plan_path, error))?;
        let constants = match &plan.weights {
            Some(name) => read_constants(&plan, &plan_path.with_file_name(name))?,
            None if plan.constants().next().is_none() => BTreeMap::new(),
            None => {
                let missing = PlanError::Weights("is missing, but some buffers are constants".to_owned());
                return Err(FileError::new(plan_path, missing));
            }
        };
        Ok(Self { ptx, plan, constants, log: String::new() })
    }

    /// Writes the PTX and the plan. For a plan `K.json`, any constants go to `K.weights.safetensors`.
    ///
    /// No file is replaced until all are written in full. `-` is standard output.
    pub fn save(&self, ptx_path: &Path, plan_path: &Path) -> Result<(), FileError> {
        let weights = self.weights().map_err(|error| FileError::new(plan_path, error))?;
        let weights_name = (!weights.is_empty()).then(|| weights_name(plan_path)).transpose()?;
        let weights_path = weights_name.as_ref().map(|name| plan_path.with_file_name(name));
        if [plan_path].into_iter().chain(weights_path.as_deref()).any(|path| replaces(path, ptx_path)) {
            return Err(FileError::new(ptx_path, "the PTX cannot share a file with the plan or the weights"));
        }
        let json = Plan { weights: weights_name, ..self.plan.clone() }.to_json();

        let mut staged = Vec::new();
        if let Some(path) = &weights_path {
            staged.push(Staged::new(path, |out| write_tensors(out, &weights))?);
        }
        staged.push(Staged::new(ptx_path, |out| out.write_all(self.ptx.as_bytes()))?);
        staged.push(Staged::new(plan_path, |out| out.write_all(json.as_bytes()))?);
        staged.into_iter().try_for_each(Staged::commit)
    }

    /// The constants with their types, if the whole program is valid.
    fn weights(&self) -> Result<Tensors, PlanError> {
        self.plan.validate()?;
        let declared: FxHashSet<_> = self.plan.constants().map(|buffer| &buffer.name).collect();
        if let Some(stray) = self.constants.keys().find(|name| !declared.contains(name)) {
            return Err(PlanError::buffer(stray, "has contents, but is not a constant of the plan"));
        }
        let mut weights = Tensors::new();
        for buffer in self.plan.constants() {
            let ty = constant_type(buffer);
            let wrong = |problem| PlanError::buffer(&buffer.name, format!("is a constant {ty}, but {problem}"));
            let bytes = self.constants.get(&buffer.name).ok_or_else(|| wrong("has no contents".to_owned()))?;
            let tensor =
                Tensor::new(ty.clone(), bytes.clone()).ok_or_else(|| wrong(format!("has {} bytes", bytes.len())))?;
            weights.insert(buffer.name.clone(), tensor);
        }
        Ok(weights)
    }
}

fn constant_type(buffer: &Buffer) -> TensorType {
    buffer.ty().expect("a valid plan's constants have known shapes")
}

fn weights_name(plan_path: &Path) -> Result<String, FileError> {
    match plan_path.file_stem() {
        Some(stem) if !is_stream(plan_path) => Ok(format!("{}.weights.safetensors", stem.display())),
        _ => Err(FileError::new(plan_path, "the plan must go to a regular file, because its weights go beside it")),
    }
}

fn read_constants(plan: &Plan, path: &Path) -> Result<BTreeMap<String, Arc<[u8]>>, FileError> {
    let weights = read_tensors(path)?;
    plan.constants()
        .map(|buffer| {
            let (name, wanted) = (&buffer.name, constant_type(buffer));
            let found = match weights.get(name) {
                Some(tensor) if *tensor.ty() == wanted => return Ok((name.clone(), tensor.bytes().clone())),
                Some(tensor) => tensor.ty().to_string(),
                None => "missing".to_owned(),
            };
            Err(FileError::new(path, format!("`{name}` is {found}, but the plan needs {wanted}")))
        })
        .collect()
}
