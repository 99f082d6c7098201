//! The objects that JavaScript knows by number.

pub struct Handles<T> {
    slots: Vec<Option<Box<T>>>,
    vacant: Vec<usize>,
}

impl<T> Handles<T> {
    pub const fn new() -> Self {
        Self { slots: Vec::new(), vacant: Vec::new() }
    }

    pub fn insert(&mut self, object: T) -> usize {
        let handle = self.vacant.pop().unwrap_or(self.slots.len());
        self.slots.resize_with(self.slots.len().max(handle + 1), || None);
        self.slots[handle] = Some(Box::new(object));
        handle
    }

    #[inline]
    pub fn get(&mut self, handle: usize) -> Option<&mut T> {
        self.slots.get_mut(handle)?.as_deref_mut()
    }

    pub fn remove(&mut self, handle: usize) {
        self.vacant.extend(self.slots.get_mut(handle).and_then(Option::take).map(|_| handle));
    }
}
