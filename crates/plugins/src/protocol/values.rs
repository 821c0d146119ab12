//! Values as MessagePack, which needs the schema's type to be read or written.

use rmp::Marker;
use rmp::encode::{self, ByteBuf};
use stead_hcl::{Kind, Number, Type, Value};

/// An extension of any kind stands for an unknown.
const UNKNOWN: [u8; 3] = [0xd4, 0, 0];
const MAX_DEPTH: usize = 128;

pub(super) fn pack(value: &Value, ty: &Type) -> Vec<u8> {
    let mut bytes = ByteBuf::new();
    write(&mut bytes, value, ty);
    bytes.into_vec()
}

fn count(length: usize) -> u32 {
    length.try_into().unwrap_or(u32::MAX)
}

/// The results are dropped because a buffer cannot fail.
fn write(out: &mut ByteBuf, value: &Value, ty: &Type) {
    if let Some(actual) = (*ty == Type::Dynamic).then(|| value.ty()).filter(|it| it != ty) {
        _ = encode::write_array_len(out, 2);
        _ = encode::write_bin(out, actual.to_json().as_bytes());
        return write(out, value, &actual);
    }
    match value.kind() {
        Kind::Null(_) => _ = encode::write_nil(out),
        Kind::Unknown(_) => out.as_mut_vec().extend(UNKNOWN),
        Kind::Bool(flag) => _ = encode::write_bool(out, flag),
        Kind::String(text) => _ = encode::write_str(out, text),
        Kind::Number(number) => match (number.as_i64(), number.to_f64()) {
            (Some(whole), _) => _ = encode::write_sint(out, whole),
            (None, float) if is_exactly(float, number) => _ = encode::write_f64(out, float),
            _ => _ = encode::write_str(out, &number.to_string()),
        },
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            _ = encode::write_array_len(out, count(items.len()));
            for (index, item) in items.iter().enumerate() {
                write(out, item, item_type(ty, index).unwrap_or(&Type::Dynamic));
            }
        }
        Kind::Map(entries) | Kind::Object(entries) => {
            _ = encode::write_map_len(out, count(entries.len()));
            for (name, item) in entries {
                _ = encode::write_str(out, name);
                write(out, item, ty.element().or(ty.attribute(name)).unwrap_or(&Type::Dynamic));
            }
        }
    }
}

/// `0.1` is more exact here than any float, and goes as text.
fn is_exactly(float: f64, number: &Number) -> bool {
    let difference = || Number::from_f64(float)?.checked_sub(number);
    !number.is_finite() || !number.is_whole() && difference().is_some_and(|it| it.is_zero())
}

fn item_type(ty: &Type, index: usize) -> Option<&Type> {
    if let Type::Tuple(types) = ty { types.get(index) } else { ty.element() }
}

/// `None` if the bytes are not a value of that type.
pub(super) fn unpack(bytes: &[u8], ty: &Type) -> Option<Value> {
    Reader(bytes).value(ty, MAX_DEPTH)
}

enum Token<'a> {
    Nil,
    Unknown,
    Bool(bool),
    Number(Number),
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn unsigned(&mut self, width: usize) -> Option<u64> {
        Some(self.0.split_off(..width)?.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
    }

    fn signed(&mut self, width: usize) -> Option<Token<'a>> {
        let spare = 64 - 8 * width;
        Some(Token::Number(((self.unsigned(width)? << spare).cast_signed() >> spare).into()))
    }

    fn length(&mut self, width: usize) -> Option<usize> {
        self.unsigned(width)?.try_into().ok()
    }

    fn sized(&mut self, width: usize, extra: usize) -> Option<&'a [u8]> {
        let length = self.length(width)?;
        self.0.split_off(..length + extra)
    }

    fn token(&mut self) -> Option<Token<'a>> {
        let first = *self.0.split_off_first()?;
        // Markers of one family lie side by side, each twice as wide as the one before.
        let width = |narrowest: Marker, bytes: usize| bytes << (first - narrowest.to_u8());
        Some(match Marker::from_u8(first) {
            Marker::Null => Token::Nil,
            flag @ (Marker::True | Marker::False) => Token::Bool(flag == Marker::True),
            Marker::FixPos(small) => Token::Number(u32::from(small).into()),
            Marker::FixNeg(small) => Token::Number(i32::from(small).into()),
            Marker::U8 | Marker::U16 | Marker::U32 | Marker::U64 => {
                Token::Number(self.unsigned(width(Marker::U8, 1))?.into())
            }
            Marker::I8 | Marker::I16 | Marker::I32 | Marker::I64 => {
                self.signed(width(Marker::I8, 1))?
            }
            Marker::F32 => float(f32::from_bits(self.unsigned(4)?.try_into().ok()?).into())?,
            Marker::F64 => float(f64::from_bits(self.unsigned(8)?))?,
            Marker::FixStr(length) => Token::Bytes(self.0.split_off(..usize::from(length))?),
            Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                Token::Bytes(self.sized(width(Marker::Str8, 1), 0)?)
            }
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => {
                Token::Bytes(self.sized(width(Marker::Bin8, 1), 0)?)
            }
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 | Marker::Array32 => {
                Token::Array(self.length(width(Marker::Array16, 2))?)
            }
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 | Marker::Map32 => Token::Map(self.length(width(Marker::Map16, 2))?),
            Marker::Ext8 | Marker::Ext16 | Marker::Ext32 => {
                self.sized(width(Marker::Ext8, 1), 1).map(|_| Token::Unknown)?
            }
            Marker::FixExt1
            | Marker::FixExt2
            | Marker::FixExt4
            | Marker::FixExt8
            | Marker::FixExt16 => {
                self.0.split_off(..=width(Marker::FixExt1, 1)).map(|_| Token::Unknown)?
            }
            Marker::Reserved => return None,
        })
    }

    fn text(&mut self) -> Option<&'a str> {
        let Token::Bytes(bytes) = self.token()? else { return None };
        std::str::from_utf8(bytes).ok()
    }

    fn value(&mut self, ty: &Type, room: usize) -> Option<Value> {
        let room = room.checked_sub(1)?;
        Some(match (self.token()?, ty) {
            (Token::Nil, _) => Value::null(ty.clone()),
            (Token::Unknown, _) => Value::unknown(ty.clone()),
            (Token::Bool(flag), Type::Bool) => flag.into(),
            (Token::Number(number), Type::Number) => number.into(),
            (Token::Bytes(text), Type::Number) => {
                Number::parse(std::str::from_utf8(text).ok()?)?.into()
            }
            (Token::Bytes(text), Type::String) => String::from_utf8_lossy(text).as_ref().into(),
            (Token::Array(2), Type::Dynamic) => {
                let actual = Type::from_json(self.text()?).ok()?;
                self.value(&actual, room)?
            }
            (Token::Array(length), _) => {
                let items = (0..length).map(|index| self.value(item_type(ty, index)?, room));
                let items: Vec<Value> = items.collect::<Option<_>>()?;
                match ty {
                    Type::List(element) => Value::list(Type::clone(element), items),
                    Type::Set(element) => Value::set(Type::clone(element), items),
                    Type::Tuple(types) if types.len() == length => Value::tuple(items),
                    _ => return None,
                }
            }
            (Token::Map(length), _) => {
                let entries = (0..length).map(|_| {
                    let name = self.text()?;
                    Some((name, self.value(ty.element().or(ty.attribute(name))?, room)?))
                });
                let entries: Vec<_> = entries.collect::<Option<_>>()?;
                match ty {
                    Type::Map(element) => Value::map(Type::clone(element), entries),
                    Type::Object(object) if object.attributes().len() == length => {
                        Value::object(entries)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}

/// By way of its shortest decimal, which is what a state file would give back.
fn float<'a>(value: f64) -> Option<Token<'a>> {
    Number::parse(&value.to_string()).or_else(|| Number::from_f64(value)).map(Token::Number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_value(random: &mut fastrand::Rng, depth: u32) -> Value {
        let length = [0, 1, 3, 17][random.usize(..4)];
        match random.u32(..if depth == 0 { 7 } else { 11 }) {
            0 => Value::null(Type::String),
            1 => Value::unknown(Type::list(Type::Number)),
            2 => random.bool().into(),
            3 => (random.i64(..) >> random.u32(..64)).into(),
            4 => Number::parse(["0.1", "-2.5", "1e30", "18446744073709551615"][random.usize(..4)])
                .unwrap()
                .into(),
            5 => "é".repeat(1 << random.u32(..17)).into(),
            6 => Value::NULL,
            7 => Value::tuple((0..length).map(|_| random_value(random, depth - 1))),
            8 => Value::object(
                (0..length).map(|n| (format!("k{n}"), random_value(random, depth - 1))),
            ),
            9 => Value::set(Type::Number, (0..length).map(Value::from).collect::<Vec<Value>>()),
            _ => Value::map(Type::Bool, (0..length).map(|n| (n.to_string(), random.bool().into()))),
        }
    }

    #[test]
    fn values_come_back_whole_and_cut_ones_are_refused() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let value = random_value(&mut random, 2);
            for ty in [value.ty(), Type::Dynamic] {
                let bytes = pack(&value, &ty);
                assert_eq!(unpack(&bytes, &ty).as_ref(), Some(&value));
                assert!(unpack(&bytes[..random.usize(..bytes.len())], &ty).is_none());
            }
        }
    }
}
