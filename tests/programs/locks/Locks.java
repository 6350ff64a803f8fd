/** Two threads take turns in a monitor for a second, while the main thread sleeps. */
public class Locks {
    static synchronized void hold() throws InterruptedException {
        Thread.sleep(20);
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < 2; i++) {
            Thread thread = new Thread(() -> {
                try {
                    while (true)
                        hold();
                } catch (InterruptedException stopped) {
                }
            }, "contender");
            thread.setDaemon(true);
            thread.start();
        }
        Thread.sleep(1000);
    }
}
