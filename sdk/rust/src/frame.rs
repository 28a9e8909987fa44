//! Between Rust's values and the bridge's lines of JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::callback::{Call, Handler, collect_handlers};
use crate::{CodeError, EVENT_ENVELOPE_V1_VERSION, ErrorCode, Result};

pub(crate) const PROTOCOL_VERSION: i64 = 2;
pub(crate) const MAX_FRAME_BYTES: usize = 32 << 20;

/// Values stay unparsed here, so that one which cannot be read fails only its own call.
#[derive(Deserialize)]
pub(crate) struct Frame {
    protocol_version: i64,
    pub kind: String,
    #[serde(default)]
    pub id: u64,
    pub error: Option<CodeError>,
    #[serde(alias = "event", alias = "item")]
    result: Option<Box<RawValue>>,
    #[serde(alias = "callback_cancel")]
    pub callback: Option<Call>,
    #[serde(default)]
    pub handler_id: String,
    #[serde(skip)]
    pub size: usize,
}

impl Frame {
    pub fn parse(line: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(line);
        let frame: Self = serde_json::from_str(&well_formed(&text)).map_err(CodeError::unreadable)?;
        if frame.protocol_version != PROTOCOL_VERSION {
            return Err(CodeError::mismatch(format!("The bridge does not speak version {PROTOCOL_VERSION}.")));
        }
        Ok(Self { size: line.len(), ..frame })
    }

    pub fn value<T: DeserializeOwned>(&self) -> Result<T> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if self.kind == "event" {
            let Versioned { version } = decode(self.result.as_deref())?;
            if version != EVENT_ENVELOPE_V1_VERSION {
                return Err(CodeError::mismatch(format!("An event has version {version}.")));
            }
        }
        decode(self.result.as_deref())
    }
}

pub(crate) fn decode<T: DeserializeOwned>(json: Option<&RawValue>) -> Result<T> {
    serde_json::from_str(json.map_or("null", RawValue::get)).map_err(CodeError::unreadable)
}

/// Replaces lone surrogates, which a JavaScript string may hold and a Rust string may not. The bridge escapes no others.
fn well_formed(json: &str) -> Cow<'_, str> {
    let mut repaired = Cow::Borrowed(json);
    for (at, _) in json.match_indices("\\ud") {
        let is_escape = json[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0;
        let unit = json.get(at + 2..at + 6).and_then(|digits| u16::from_str_radix(digits, 16).ok());
        if is_escape && unit.is_some_and(|unit| (0xD800..0xE000).contains(&unit)) {
            repaired.to_mut().replace_range(at + 2..at + 6, "fffd");
        }
    }
    repaired
}

/// The named values of a request, and the functions that stand in them as handler ids.
#[derive(Default)]
pub(crate) struct Params {
    values: Map<String, Value>,
    pub handlers: Vec<(String, Handler)>,
    problem: Option<serde_json::Error>,
}

impl Params {
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        let (json, handlers) = collect_handlers(|| serde_json::to_value(value));
        self.handlers.extend(handlers);
        match json {
            Ok(json) => drop(self.values.insert(name.to_owned(), json)),
            Err(problem) => self.problem = Some(problem),
        }
        self
    }

    pub fn line(&mut self, id: u64, operation: &str, window: Option<usize>) -> Result<Vec<u8>> {
        #[derive(Serialize)]
        struct Request<'a> {
            protocol_version: i64,
            id: u64,
            operation: &'a str,
            params: &'a Map<String, Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            window: Option<usize>,
        }
        let request = Request { protocol_version: PROTOCOL_VERSION, id, operation, params: &self.values, window };
        let mut line = self.problem.take().map_or_else(|| serde_json::to_vec(&request), Err).map_err(|problem| {
            CodeError::new(ErrorCode::InvalidArgument, format!("An argument cannot be sent: {problem}."))
        })?;
        if line.len() > MAX_FRAME_BYTES {
            let error = CodeError::new(ErrorCode::FrameTooLarge, "The request is larger than 32 MiB.");
            return Err(error.suggest("Pass the data in a file."));
        }
        line.push(b'\n');
        Ok(line)
    }
}

pub(crate) fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

pub(crate) fn entries<T>(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<T>)>) -> BTreeMap<String, T> {
    pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

#[cfg(test)]
mod tests {
    use super::well_formed;

    /// Every string of up to five of these pieces, each as the bridge writes it and as Rust should read it.
    #[test]
    fn only_lone_surrogates_are_replaced() {
        let pieces =
            [(r"\\", "\\"), (r"\ud83d", "\u{fffd}"), (r"\udc00", "\u{fffd}"), ("ud83d", "ud83d"), ("😀", "😀")];
        let mut cases = vec![(String::new(), String::new())];
        for _ in 0..5 {
            cases = cases
                .iter()
                .flat_map(|(json, text)| pieces.map(|(a, b)| (json.clone() + a, text.clone() + b)))
                .collect();
            for (json, text) in &cases {
                assert_eq!(&serde_json::from_str::<String>(&well_formed(&format!("\"{json}\""))).unwrap(), text);
            }
        }
    }
}
