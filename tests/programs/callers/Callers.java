// main calls outer, middle and hot. Run with -XX:-Inline, as inlined methods have no frames.
public class Callers {
    static int hot(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++)
            sum += i ^ sum >> 3;
        return sum;
    }

    static int middle() { return hot(100000) + 1; }
    static int outer() { return middle() + 1; }

    public static void main(String[] arguments) {
        long total = 0;
        for (int i = 0; i < 15000; i++)
            total += outer();
        System.err.println(total);
    }
}
