// What the front end tells the checker, which knows these by name. Elsewhere they do nothing.

void __check_begin(private void *variable) {}
void __check_end(private void *variable) {}
void __check_component(bool is_inside) {}
void __check_unreachable(void) {}
