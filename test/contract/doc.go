// Package contract checks, one by one, what the provider assumes of AWS. It takes
// a pool through its life with the provider's own client and the function's own user data.
//
// Its tests run it against the simulator, and against moto where moto implements the call.
// The command in the folder aws runs it in a real account: see docs/real-aws.md.
package contract
