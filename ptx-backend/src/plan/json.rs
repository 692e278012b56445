//! The plan as JSON text.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::ser::{Formatter, Serializer};

use super::file::strip_byte_order_mark;
use super::{Plan, PlanError, VERSION};

impl Plan {
    /// Reads and validates a plan. Unknown keys are refused, because they may change its meaning.
    pub fn from_json(text: &str) -> Result<Self, PlanError> {
        #[derive(Deserialize)]
        #[serde(expecting = "a launch plan")]
        struct Header {
            version: u32,
        }

        let text = strip_byte_order_mark(text);
        // The version goes first: it explains whatever else is unfamiliar.
        let Header { version } = serde_json::from_str(text).map_err(syntax_error)?;
        if version != VERSION {
            return Err(PlanError::Version(version));
        }
        let plan: Self = serde_json::from_str(text).map_err(syntax_error)?;
        plan.validate()?;
        Ok(plan)
    }

    /// The plan as JSON, with a line for each buffer and each launch.
    pub fn to_json(&self) -> String {
        let weights = self.weights.as_ref().map(|name| format!("  \"weights\": {},\n", one_line(name)));
        format!(
            "{{\n  \"version\": {},\n{}  \"buffers\": {},\n  \"launches\": {}\n}}\n",
            self.version,
            weights.unwrap_or_default(),
            line_each(&self.buffers),
            line_each(&self.launches),
        )
    }
}

fn syntax_error(error: serde_json::Error) -> PlanError {
    PlanError::Syntax(error.to_string())
}

fn line_each(items: &[impl Serialize]) -> String {
    if items.is_empty() {
        return "[]".to_owned();
    }
    let lines: Vec<String> = items.iter().map(one_line).collect();
    format!("[\n    {}\n  ]", lines.join(",\n    "))
}

fn one_line(value: &impl Serialize) -> String {
    let mut line = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut line, Spaced)).expect("every key of a plan is a string");
    String::from_utf8(line).expect("JSON is UTF-8")
}

/// Compact JSON with a space after each comma and colon.
struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: io::Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: io::Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}
