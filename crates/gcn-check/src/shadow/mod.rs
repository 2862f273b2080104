//! What is known of each byte of device memory that the program's data lies in.

mod cell;
mod history;
mod map;
mod object;
mod page;

pub use cell::{Cell, Cells};
pub use history::{Accessor, Conflict, Use};
pub use map::{AddressMap, Zone};
pub use object::{Maker, Object, Releaser};
pub use page::{PAGE, Page, words};
