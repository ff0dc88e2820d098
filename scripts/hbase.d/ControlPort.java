import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/**
 * Serves AdminCommands on loopback. A request is one line of tab-separated arguments; the reply is
 * a line, "ok" or "error", and then text until the connection closes.
 */
final class ControlPort {
    private final AdminCommands commands;

    ControlPort(AdminCommands commands) {
        this.commands = commands;
    }

    void listen(int port) throws IOException {
        ServerSocket listener = new ServerSocket(port, 50, InetAddress.getLoopbackAddress());
        new Thread(() -> acceptConnections(listener), "control").start();
    }

    private void acceptConnections(ServerSocket listener) {
        try {
            while (true) {
                Socket socket = listener.accept();
                new Thread(() -> serveConnection(socket)).start();
            }
        } catch (IOException exception) {
            throw new UncheckedIOException(exception);
        }
    }

    private void serveConnection(Socket accepted) {
        try (Socket socket = accepted) {
            String line =
                new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).readLine();
            socket.getOutputStream().write(handleRequest(line).getBytes(UTF_8));
        } catch (IOException exception) {
            exception.printStackTrace();
        }
    }

    private String handleRequest(String line) {
        try {
            return "ok\n" + commands.runCommand(line.split("\t", -1));
        } catch (Throwable exception) {
            return "error\n" + exception + "\n";
        }
    }
}
