// outer calls middle and hot. Run with --no-turbo-inlining, as inlined functions have no frames.
function hot(n) {
    let sum = 0;
    for (let i = 0; i < n; i++)
        sum = (sum + (i ^ sum >> 3)) | 0;
    return sum;
}

function middle() { return hot(100000) + 1; }
function outer() { return middle() + 1; }

for (let i = 0; i < 12000; i++)
    outer();
