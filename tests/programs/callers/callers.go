// main calls outer, middle and hot, which has no frame of its own.
package main

//go:noinline
func hot(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i ^ sum>>3
	}
	return sum
}

//go:noinline
func middle() int { return hot(1000000) + 1 }

//go:noinline
func outer() int { return middle() + 1 }

func main() {
	for i := 0; i < 600; i++ {
		outer()
	}
}
