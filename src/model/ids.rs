//! Positions in one particular list, which cannot be taken for those in another.

/// Defines a type of position, to index a `TiVec` with.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub usize);

        impl From<usize> for $name {
            fn from(position: usize) -> $name {
                $name(position)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> usize {
                id.0
            }
        }
    };
}
pub(crate) use id;
