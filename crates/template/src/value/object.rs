/// What a template handles besides data.
#[derive(Clone)]
pub struct Object(());
