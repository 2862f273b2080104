//! What is known of each byte of device memory that the program's data lies in.

mod cell;
mod cells;
mod flags;
mod footprint;
mod history;
mod map;
mod object;
mod page;
mod summary;
mod table;

pub use cell::Cell;
pub use cells::{CellTable, Cells};
pub use flags::{Flags, words};
pub use footprint::Footprint;
pub use history::{Accessor, Conflict, Use};
pub use map::{AddressMap, Zone};
pub use object::{JunkSource, Maker, Object, Releaser};
pub use page::{PAGE, Page};
