//! Packing and unpacking, with GNU tar and Info-ZIP.

mod listing;
mod pack;
mod unpack;

pub(crate) use pack::Archive;
pub(crate) use unpack::Unarchive;

const FIND_TAR: &str = r#"_find_tar() {
tar=$(command -v gtar || command -v tar)
case $("${tar:-tar}" --version 2>/dev/null) in *'GNU tar'*) ;; *) _die 'GNU tar is not installed' ;; esac
}"#;
