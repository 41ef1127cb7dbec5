// Panics through probed functions, and recovers.
#[inline(never)]
fn p_panicker(count: usize) {
    if count > 0 {
        panic!("on purpose");
    }
}

#[inline(never)]
fn p_middle(count: usize) {
    p_panicker(count);
    println!("not reached");
}

#[inline(never)]
fn p_catcher(count: usize) {
    println!("{}", std::panic::catch_unwind(|| p_middle(count)).is_err());
}

fn main() {
    p_catcher(std::env::args().count());
    p_catcher(std::env::args().count());
}
