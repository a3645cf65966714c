import io.pravega.client.*;
import io.pravega.client.admin.*;
import io.pravega.client.stream.*;
import io.pravega.client.stream.impl.UTF8StringSerializer;

/** CONTROLLER TEXT writes the text to a new stream, and prints what a reader then gets. */
public class Events {
  public static void main(String[] args) {
    ClientConfig config = ClientConfig.builder().controllerURI(java.net.URI.create(args[0])).build();
    StreamManager streams = StreamManager.create(config);
    streams.createScope("scope");
    streams.createStream("scope", "stream", StreamConfiguration.builder().build());
    EventStreamClientFactory factory = EventStreamClientFactory.withScope("scope", config);
    UTF8StringSerializer text = new UTF8StringSerializer();
    factory.createEventWriter("stream", text, EventWriterConfig.builder().build()).writeEvent(args[1]).join();
    ReaderGroupConfig group = ReaderGroupConfig.builder().stream("scope/stream").disableAutomaticCheckpoints().build();
    ReaderGroupManager.withScope("scope", config).createReaderGroup("group", group);
    EventStreamReader<String> reader = factory.createReader("reader", "group", text, ReaderConfig.builder().build());
    System.out.println("read: " + reader.readNextEvent(60_000).getEvent());
    System.exit(0);
  }
}
