//! The functions that a provider adds to the language, as `provider::NAME::function`.

use stead_hcl::Type;

use crate::schema::Description;

#[derive(Clone, Debug)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    /// Takes any number of further arguments.
    pub variadic: Option<Parameter>,
    pub returns: Type,
    pub summary: String,
    pub description: Option<Description>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub allow_null: bool,
    /// Otherwise an unknown argument makes the result unknown, with no call.
    pub allow_unknown: bool,
    pub description: Option<Description>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionError {
    pub message: String,
    /// The position of the argument that it is about.
    pub argument: Option<usize>,
}

impl Default for Function {
    fn default() -> Self {
        Self {
            parameters: Vec::new(),
            variadic: None,
            returns: Type::Dynamic,
            summary: String::new(),
            description: None,
        }
    }
}

impl Default for Parameter {
    fn default() -> Self {
        Self {
            name: String::new(),
            ty: Type::Dynamic,
            allow_null: false,
            allow_unknown: false,
            description: None,
        }
    }
}

impl From<String> for FunctionError {
    fn from(message: String) -> Self {
        Self { message, argument: None }
    }
}
