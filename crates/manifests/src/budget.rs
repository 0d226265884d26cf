//! Limits the memory that parsed values take, which can be a hundred times their text.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{Flaw, MAX_EXPANSION, MAX_PARSED, MIB};

/// The approximate bytes that a key or a value takes besides its text.
pub const NODE_SIZE: usize = 64;
/// A mapping has room for eleven entries from the start.
pub const MAPPING_SIZE: usize = 640;

/// What all the files of one command have used so far.
#[derive(Default)]
pub struct Budget {
    parsed: usize,
    expansion: usize,
}

impl Budget {
    pub fn spend(&mut self, bytes: usize, line: usize) -> Result<(), Flaw> {
        self.parsed += bytes;
        if self.parsed <= MAX_PARSED {
            return Ok(());
        }
        let limit = MAX_PARSED / MIB;
        Err(Flaw::new(
            line,
            format!("the input has too many values, which would take more than {limit} MiB"),
        ))
    }

    /// Counts bytes that an anchor or an alias adds.
    pub fn expand(&mut self, bytes: usize, line: usize) -> Result<(), Flaw> {
        self.expansion += bytes;
        if self.expansion <= MAX_EXPANSION {
            return Ok(());
        }
        Err(Flaw::new(line, format!("the aliases expand to more than {} MiB", MAX_EXPANSION / MIB)))
    }

    /// Counts a JSON value before it is built. The parser that builds it reports any error.
    pub fn spend_on_json(&mut self, json: &str, line: usize) -> Result<(), Flaw> {
        let mut bytes = 0;
        let _ = Count(&mut bytes).deserialize(&mut serde_json::Deserializer::from_str(json));
        self.spend(bytes, line)
    }
}

struct Count<'a>(&'a mut usize);

impl<'de> DeserializeSeed<'de> for Count<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        *self.0 += NODE_SIZE;
        reader.deserialize_any(self)
    }
}

macro_rules! ignore {
    ($($visit:ident($($scalar:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $scalar)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for Count<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    ignore!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Count(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        *self.0 += MAPPING_SIZE;
        while fields.next_key_seed(Count(self.0))?.is_some() {
            fields.next_value_seed(Count(self.0))?;
        }
        Ok(())
    }
}
