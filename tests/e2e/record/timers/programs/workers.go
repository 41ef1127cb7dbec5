// Works in several goroutines, in a program that links libc.
package main

import "C"
import "fmt"

//go:noinline
func burn() uint64 {
	value := uint64(1)
	for i := 0; i < 100000000; i++ {
		value = value*value + 3
	}
	return value
}

func main() {
	results := make(chan uint64)
	for i := 0; i < 4; i++ {
		go func() { results <- burn() }()
	}
	for i := 0; i < 4; i++ {
		fmt.Println(<-results)
	}
}
