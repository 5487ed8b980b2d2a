package demo;

import java.lang.management.ManagementFactory;

class Customer {
    String name = "a customer";
}

class Order {
    long cents;
    Customer customer = new Customer();
}

/** Has jmap dump its heap to the file that it is given. */
public class Heap {
    static Order[] orders = new Order[Integer.getInteger("orders", 1000)];

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < orders.length; i++) orders[i] = new Order();
        String pid = ManagementFactory.getRuntimeMXBean().getName().split("@")[0];
        System.exit(new ProcessBuilder("jmap", "-dump:format=b,file=" + args[0], pid).inheritIO().start().waitFor());
    }
}
