//! Splits a list response into items as its bytes arrive, so a whole page is never in memory.

use memchr::memchr2;

/// The nesting depth of the items. A list is a JSON object whose only array holds them.
const ITEM_DEPTH: usize = 2;

#[derive(Default)]
pub(crate) struct Items {
    /// The list's JSON with an empty `items` array.
    envelope: Vec<u8>,
    item: Vec<u8>,
    depth: usize,
    in_array: bool,
    text: Text,
}

#[derive(Clone, Copy, Default)]
enum Text {
    #[default]
    Outside,
    Inside,
    AfterBackslash,
}

impl Items {
    /// Calls `each` with every item that these bytes complete. `each` must validate the JSON.
    pub fn feed<E>(
        &mut self,
        mut bytes: &[u8],
        mut each: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        while !bytes.is_empty() {
            let before = self.depth;
            let (piece, rest) = bytes.split_at(self.scan(bytes));
            bytes = rest;
            if !self.in_array || before.min(self.depth) < ITEM_DEPTH {
                self.envelope.extend_from_slice(piece);
            } else if before.max(self.depth) > ITEM_DEPTH {
                self.item.extend_from_slice(piece);
                if self.depth == ITEM_DEPTH {
                    each(&self.item)?;
                    self.item.clear();
                }
            }
        }
        Ok(())
    }

    pub fn envelope(&self) -> &[u8] {
        &self.envelope
    }

    /// Returns the length of the next piece: one byte, or all of the current item that has arrived.
    fn scan(&mut self, bytes: &[u8]) -> usize {
        let (in_item, mut length) = (self.in_array && self.depth > ITEM_DEPTH, 0);
        while let Some(&byte) = bytes.get(length) {
            length += 1;
            match (self.text, byte) {
                (Text::Outside, b'{' | b'[') => {
                    self.depth += 1;
                    self.in_array =
                        if self.depth == ITEM_DEPTH { byte == b'[' } else { self.in_array };
                }
                (Text::Outside, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                (Text::Outside, b'"') | (Text::AfterBackslash, _) => self.text = Text::Inside,
                (Text::Outside, _) => {}
                (Text::Inside, b'"') => self.text = Text::Outside,
                (Text::Inside, b'\\') => self.text = Text::AfterBackslash,
                (Text::Inside, _) => {
                    let rest = bytes.get(length..).unwrap_or_default();
                    length += memchr2(b'"', b'\\', rest).unwrap_or(rest.len());
                }
            }
            if !in_item || self.depth == ITEM_DEPTH {
                break;
            }
        }
        length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_come_out_whole_wherever_the_bytes_are_cut() {
        let items = [r#"{"a":"}]\"\\","b":[{},[]]}"#, "{}", r#"{"é":"{["}"#];
        let list = format!(
            r#"{{"k":"[","m":{{"x":[{{}}]}},"items":[{}],"z":{{"c":"}}"}}}}"#,
            items.join(" ,\n")
        );
        for size in 1..=list.len() {
            let (mut cutter, mut found) = (Items::default(), Vec::new());
            for piece in list.as_bytes().chunks(size) {
                cutter
                    .feed(piece, |item| String::from_utf8(item.into()).map(|item| found.push(item)))
                    .unwrap();
            }
            assert_eq!(found, items, "{size}");
            assert_eq!(cutter.envelope(), br#"{"k":"[","m":{"x":[{}]},"items":[],"z":{"c":"}"}}"#);
        }
    }
}
