//! What the generated declarations expand to.

/// A choice of strings. A value that a later a3s adds is kept in `Unknown`.
macro_rules! string_enum {
    ($(#[$about:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
            /// A value that this version of the client does not know.
            Unknown(String),
        }

        impl $name {
            /// The value as a3s spells it.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Unknown(text) => text,
                }
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                match text {
                    $($text => Self::$variant,)*
                    _ => Self::Unknown(text.to_owned()),
                }
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, text: &&str) -> bool {
                self.as_str() == *text
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Ok(String::deserialize(deserializer)?.as_str().into())
            }
        }
    };
}

/// A function of the user's that a3s calls. Each parameter has its name on the wire.
macro_rules! callback {
    ($name:ident($($param:ident = $key:literal: $type:ty),*) -> $result:ty) => {
        /// An async function that a3s calls. Each call is a task of its own, which is aborted when a3s stops waiting.
        #[derive(Clone, Debug, serde::Serialize)]
        pub struct $name(crate::callback::Function);

        impl $name {
            pub fn new<F>(function: impl Fn($($type),*) -> F + Send + Sync + 'static) -> Self
            where
                F: Future<Output = crate::CallbackResult<$result>> + Send + 'static,
            {
                Self(crate::callback::Function::new(&[$($key),*], move |_arguments| {
                    $(let $param = _arguments.take($key)?;)*
                    Ok(function($($param),*))
                }))
            }
        }
    };
}
