import org.apache.bookkeeper.client.*;
import org.apache.bookkeeper.conf.ClientConfiguration;

/** ZOOKEEPER ROOT write COUNT prints the ids of new ledgers. ZOOKEEPER ROOT read ID... prints their entries. */
public class Ledgers {
  public static void main(String[] args) throws Exception {
    ClientConfiguration conf = new ClientConfiguration();
    conf.setZkServers(args[0]);
    conf.setZkLedgersRootPath(args[1]);
    BookKeeper client = new BookKeeper(conf);
    byte[] password = new byte[0];
    if (args[2].equals("write")) {
      for (int n = 0; n < Integer.parseInt(args[3]); n++) {
        LedgerHandle ledger = client.createLedger(2, 2, 2, BookKeeper.DigestType.CRC32, password);
        for (int entry = 0; entry < 50; entry++) ledger.addEntry((ledger.getId() + ":" + entry).getBytes());
        ledger.close();
        System.out.println(ledger.getId());
      }
    } else {
      for (int n = 3; n < args.length; n++) {
        LedgerHandle ledger = client.openLedger(Long.parseLong(args[n]), BookKeeper.DigestType.CRC32, password);
        for (LedgerEntry entry : java.util.Collections.list(ledger.readEntries(0, ledger.getLastAddConfirmed()))) {
          System.out.println(new String(entry.getEntry()));
        }
      }
    }
    System.exit(0);
  }
}
