// main calls outer and middle, which calls hot in C.
package main

// __attribute__((noinline)) void hot(void) { for (volatile int i = 0; i < 1000000; i++); }
import "C"

//go:noinline
func middle() { C.hot() }

//go:noinline
func outer() { middle() }

func main() {
	for i := 0; i < 400; i++ {
		outer()
	}
}
