//! A CD image with a few files in its root folder, after ECMA-119. It has no dates, so the same
//! files give the same bytes.

const SECTOR: usize = 2048;
/// The sectors after the system area.
const DESCRIPTOR: usize = 16;
const TERMINATOR: usize = 17;
const PATH_TABLES: [usize; 2] = [18, 19];
const ROOT: usize = 20;
const PATH_TABLE_LENGTH: usize = 10;
/// 1970, counted from 1900.
const EPOCH: [u8; 7] = [70, 1, 1, 0, 0, 0, 0];

/// The lowest `width` bytes, first little-endian and then big-endian.
fn both_orders(number: usize, width: usize) -> Vec<u8> {
    let little = &(number as u64).to_le_bytes()[..width];
    little.iter().chain(little.iter().rev()).copied().collect()
}

fn record(name: &[u8], sector: usize, length: usize, is_folder: bool) -> Vec<u8> {
    let byte = |number: usize| number.to_le_bytes()[0];
    let size = (33 + name.len()).next_multiple_of(2);
    let mut record = vec![byte(size), 0];
    record.extend(both_orders(sector, 4).into_iter().chain(both_orders(length, 4)).chain(EPOCH));
    record.extend([if is_folder { 2 } else { 0 }, 0, 0].into_iter().chain(both_orders(1, 2)));
    record.push(byte(name.len()));
    record.extend(name);
    record.resize(size, 0);
    record
}

/// `files` are sorted by name. Linux shows a name in lower case and without its version.
pub(super) fn image(label: &str, files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut image = vec![0; (ROOT + 1) * SECTOR];
    let root = |name: u8| record(&[name], ROOT, SECTOR, true);
    let mut folder = [root(0), root(1)].concat();
    for (name, bytes) in files {
        let name = format!("{}.;1", name.to_uppercase());
        folder.extend(record(name.as_bytes(), image.len() / SECTOR, bytes.len(), false));
        image.extend(*bytes);
        image.resize(image.len().next_multiple_of(SECTOR), 0);
    }
    // Some readers look further ahead than so small an image reaches.
    image.resize(image.len().max(32 * SECTOR), 0);
    let sectors = image.len() / SECTOR;
    let mut put = |sector: usize, offset: usize, bytes: &[u8]| {
        image[sector * SECTOR + offset..][..bytes.len()].copy_from_slice(bytes);
    };
    put(ROOT, 0, &folder);
    put(TERMINATOR, 0, b"\xffCD001\x01");
    put(DESCRIPTOR, 0, b"\x01CD001\x01");
    put(DESCRIPTOR, 8, format!("{:32}{label:32}", "").as_bytes());
    put(DESCRIPTOR, 80, &both_orders(sectors, 4));
    put(DESCRIPTOR, 120, &[1, 1, SECTOR].map(|number| both_orders(number, 2)).concat());
    put(DESCRIPTOR, 132, &both_orders(PATH_TABLE_LENGTH, 4));
    put(DESCRIPTOR, 156, &root(0));
    put(DESCRIPTOR, 190, &[b' '; 623]);
    put(DESCRIPTOR, 813, &b"0000000000000000\0".repeat(4));
    put(DESCRIPTOR, 881, &[1]);
    for (order, table) in PATH_TABLES.into_iter().enumerate() {
        let in_order =
            |number, width| both_orders(number, width)[order * width..][..width].to_vec();
        put(DESCRIPTOR, 140 + 8 * order, &in_order(table, 4));
        put(table, 0, &[vec![1, 0], in_order(ROOT, 4), in_order(1, 2)].concat());
    }
    image
}
