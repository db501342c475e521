<!-- The users of a test server. They are for loopback only: they have no real password. -->
<clickhouse>
  <profiles>
    <default/>
    <reader><readonly>1</readonly></reader>
  </profiles>
  <quotas><default/></quotas>
  <users>
    <default replace="replace">
      <password/>
      <networks><ip>::/0</ip></networks>
      <profile>default</profile>
      <quota>default</quota>
      <access_management>1</access_management>
    </default>
    <app>
      <password>p@ss/w:rd</password>
      <networks><ip>::/0</ip></networks>
      <profile>default</profile>
      <quota>default</quota>
    </app>
    <reader>
      <password>reader</password>
      <networks><ip>::/0</ip></networks>
      <profile>reader</profile>
      <quota>default</quota>
    </reader>
    <writer>
      <password>writer</password>
      <networks><ip>::/0</ip></networks>
      <profile>default</profile>
      <quota>default</quota>
      <grants><query>GRANT INSERT ON *.*</query></grants>
    </writer>
  </users>
</clickhouse>
