//! Quoted names that are not UTF-8.
//!
//! A name is kept as a `str`. Each byte that is no part of a character is kept as a *stand-in* from the last private-use
//! plane, and so is each byte of a character that is itself a stand-in. So the bytes always come back as they were.

use std::borrow::Cow;

const FIRST_STAND_IN: u32 = 0x10_FE00;

fn stand_in(byte: u8) -> char {
    char::from_u32(FIRST_STAND_IN + u32::from(byte)).expect("the plane has room for every byte")
}

fn byte_of(character: char) -> Option<u8> {
    u32::from(character).checked_sub(FIRST_STAND_IN)?.try_into().ok()
}

/// The name that stands for `bytes`.
pub(crate) fn name_of(bytes: &[u8]) -> String {
    let mut name = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match byte_of(character) {
                Some(_) => name.extend(character.encode_utf8(&mut [0; 4]).bytes().map(stand_in)),
                None => name.push(character),
            }
        }
        name.extend(chunk.invalid().iter().copied().map(stand_in));
    }
    name
}

/// The bytes that `name` stands for.
pub(crate) fn bytes_of(name: &str) -> Cow<'_, [u8]> {
    if name.is_ascii() {
        return Cow::Borrowed(name.as_bytes());
    }
    let mut bytes = Vec::with_capacity(name.len());
    for character in name.chars() {
        match byte_of(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Cow::Owned(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back() {
        let stand_in = stand_in(0xFF).to_string();
        for bytes in [&b"plain"[..], "é".as_bytes(), b"a\xFF\xC3", stand_in.as_bytes()] {
            assert_eq!(&*bytes_of(&name_of(bytes)), bytes);
        }
    }
}
