<Annotations MicronsPerPixel="8.000000">
	<Annotation Id="1" Name="ink" Type="4" ReadOnly="0" Visible="1" LineColor="65280">
		<Attributes />
		<Regions>
			<RegionAttributeHeaders />
			<Region Id="1" DisplayId="1" Type="0" Text="" NegativeROA="0" InputRegionId="0" Analyze="1">
				<Attributes />
				<Vertices>
					<Vertex X="98" Y="37" Z="0" />
					<Vertex X="97.5" Y="38" Z="0" />
					<Vertex X="90" Y="38" Z="0" />
					<Vertex X="89.5" Y="39" Z="0" />
					<Vertex X="86" Y="39" Z="0" />
					<Vertex X="85.5" Y="40" Z="0" />
					<Vertex X="83" Y="40" Z="0" />
					<Vertex X="82.5" Y="41" Z="0" />
					<Vertex X="78" Y="41" Z="0" />
					<Vertex X="77.5" Y="42" Z="0" />
					<Vertex X="65" Y="42" Z="0" />
					<Vertex X="64.5" Y="43" Z="0" />
					<Vertex X="56" Y="43" Z="0" />
					<Vertex X="55.5" Y="44" Z="0" />
					<Vertex X="52" Y="44" Z="0" />
					<Vertex X="51.5" Y="45" Z="0" />
					<Vertex X="44" Y="45" Z="0" />
					<Vertex X="43.5" Y="46" Z="0" />
					<Vertex X="36" Y="46" Z="0" />
					<Vertex X="35.5" Y="47" Z="0" />
					<Vertex X="26" Y="47" Z="0" />
					<Vertex X="25.5" Y="48" Z="0" />
					<Vertex X="24" Y="48" Z="0" />
					<Vertex X="23.5" Y="49" Z="0" />
					<Vertex X="21" Y="49" Z="0" />
					<Vertex X="20.5" Y="50" Z="0" />
					<Vertex X="15" Y="50" Z="0" />
					<Vertex X="13.5" Y="52" Z="0" />
					<Vertex X="12" Y="52" Z="0" />
					<Vertex X="8" Y="56" Z="0" />
					<Vertex X="8" Y="57.5" Z="0" />
					<Vertex X="7" Y="58" Z="0" />
					<Vertex X="6" Y="61.5" Z="0" />
					<Vertex X="4" Y="63" Z="0" />
					<Vertex X="4" Y="83" Z="0" />
					<Vertex X="5" Y="83.5" Z="0" />
					<Vertex X="5" Y="86" Z="0" />
					<Vertex X="6" Y="86.5" Z="0" />
					<Vertex X="6" Y="88" Z="0" />
					<Vertex X="8" Y="90" Z="0" />
					<Vertex X="9.5" Y="90" Z="0" />
					<Vertex X="11" Y="92" Z="0" />
					<Vertex X="12.5" Y="92" Z="0" />
					<Vertex X="14" Y="94" Z="0" />
					<Vertex X="15.5" Y="94" Z="0" />
					<Vertex X="16" Y="95" Z="0" />
					<Vertex X="40" Y="95" Z="0" />
					<Vertex X="40.5" Y="94" Z="0" />
					<Vertex X="42" Y="94" Z="0" />
					<Vertex X="43.5" Y="92" Z="0" />
					<Vertex X="47" Y="91" Z="0" />
					<Vertex X="50.5" Y="87" Z="0" />
					<Vertex X="51" Y="88" Z="0" />
					<Vertex X="63" Y="88" Z="0" />
					<Vertex X="63.5" Y="87" Z="0" />
					<Vertex X="71" Y="87" Z="0" />
					<Vertex X="71.5" Y="86" Z="0" />
					<Vertex X="75" Y="86" Z="0" />
					<Vertex X="75.5" Y="85" Z="0" />
					<Vertex X="78" Y="85" Z="0" />
					<Vertex X="78.5" Y="84" Z="0" />
					<Vertex X="80" Y="84" Z="0" />
					<Vertex X="82.5" Y="81" Z="0" />
					<Vertex X="88" Y="81" Z="0" />
					<Vertex X="88.5" Y="76" Z="0" />
					<Vertex X="89.5" Y="76" Z="0" />
					<Vertex X="91" Y="77.5" Z="0" />
					<Vertex X="91" Y="82" Z="0" />
					<Vertex X="103" Y="82" Z="0" />
					<Vertex X="103.5" Y="81" Z="0" />
					<Vertex X="107" Y="81" Z="0" />
					<Vertex X="107.5" Y="80" Z="0" />
					<Vertex X="119" Y="80" Z="0" />
					<Vertex X="119.5" Y="79" Z="0" />
					<Vertex X="123" Y="79" Z="0" />
					<Vertex X="123.5" Y="78" Z="0" />
					<Vertex X="125" Y="78" Z="0" />
					<Vertex X="125.5" Y="77" Z="0" />
					<Vertex X="128" Y="77" Z="0" />
					<Vertex X="128.5" Y="76" Z="0" />
					<Vertex X="130.5" Y="76" Z="0" />
					<Vertex X="131" Y="77" Z="0" />
					<Vertex X="142" Y="77" Z="0" />
					<Vertex X="142.5" Y="76" Z="0" />
					<Vertex X="152" Y="76" Z="0" />
					<Vertex X="152.5" Y="75" Z="0" />
					<Vertex X="161.5" Y="75" Z="0" />
					<Vertex X="162" Y="76" Z="0" />
					<Vertex X="165.5" Y="76" Z="0" />
					<Vertex X="166" Y="77" Z="0" />
					<Vertex X="167.5" Y="77" Z="0" />
					<Vertex X="168" Y="78" Z="0" />
					<Vertex X="169.5" Y="78" Z="0" />
					<Vertex X="170" Y="79" Z="0" />
					<Vertex X="173.5" Y="79" Z="0" />
					<Vertex X="176" Y="82" Z="0" />
					<Vertex X="185.5" Y="82" Z="0" />
					<Vertex X="186" Y="83" Z="0" />
					<Vertex X="188.5" Y="83" Z="0" />
					<Vertex X="189" Y="84" Z="0" />
					<Vertex X="191" Y="84.5" Z="0" />
					<Vertex X="191" Y="86" Z="0" />
					<Vertex X="192" Y="87" Z="0" />
					<Vertex X="210" Y="87" Z="0" />
					<Vertex X="211" Y="86" Z="0" />
					<Vertex X="211" Y="84.5" Z="0" />
					<Vertex X="213" Y="83" Z="0" />
					<Vertex X="213.5" Y="81" Z="0" />
					<Vertex X="223.5" Y="81" Z="0" />
					<Vertex X="224" Y="81.5" Z="0" />
					<Vertex X="223.5" Y="84" Z="0" />
					<Vertex X="220" Y="84" Z="0" />
					<Vertex X="220" Y="95" Z="0" />
					<Vertex X="232" Y="95" Z="0" />
					<Vertex X="232.5" Y="94" Z="0" />
					<Vertex X="233" Y="96" Z="0" />
					<Vertex X="235" Y="98" Z="0" />
					<Vertex X="236.5" Y="98" Z="0" />
					<Vertex X="237" Y="99" Z="0" />
					<Vertex X="242.5" Y="99" Z="0" />
					<Vertex X="243" Y="100" Z="0" />
					<Vertex X="249.5" Y="100" Z="0" />
					<Vertex X="250" Y="101" Z="0" />
					<Vertex X="251.5" Y="101" Z="0" />
					<Vertex X="252" Y="102" Z="0" />
					<Vertex X="259.5" Y="102" Z="0" />
					<Vertex X="264" Y="107" Z="0" />
					<Vertex X="266.5" Y="107" Z="0" />
					<Vertex X="267" Y="108" Z="0" />
					<Vertex X="271.5" Y="108" Z="0" />
					<Vertex X="273" Y="109.5" Z="0" />
					<Vertex X="274" Y="113" Z="0" />
					<Vertex X="276" Y="114.5" Z="0" />
					<Vertex X="276" Y="116" Z="0" />
					<Vertex X="277" Y="117" Z="0" />
					<Vertex X="281.5" Y="117" Z="0" />
					<Vertex X="282" Y="118" Z="0" />
					<Vertex X="283.5" Y="118" Z="0" />
					<Vertex X="284" Y="119" Z="0" />
					<Vertex X="306" Y="119" Z="0" />
					<Vertex X="306.5" Y="118" Z="0" />
					<Vertex X="310" Y="117" Z="0" />
					<Vertex X="310" Y="115.5" Z="0" />
					<Vertex X="315" Y="111" Z="0" />
					<Vertex X="315" Y="109.5" Z="0" />
					<Vertex X="316" Y="109" Z="0" />
					<Vertex X="316" Y="107.5" Z="0" />
					<Vertex X="317" Y="107" Z="0" />
					<Vertex X="317" Y="102.5" Z="0" />
					<Vertex X="318" Y="102" Z="0" />
					<Vertex X="318" Y="88" Z="0" />
					<Vertex X="317" Y="87.5" Z="0" />
					<Vertex X="316" Y="84" Z="0" />
					<Vertex X="312" Y="80.5" Z="0" />
					<Vertex X="312" Y="79" Z="0" />
					<Vertex X="308" Y="75" Z="0" />
					<Vertex X="306.5" Y="75" Z="0" />
					<Vertex X="306" Y="74" Z="0" />
					<Vertex X="301.5" Y="74" Z="0" />
					<Vertex X="300" Y="72" Z="0" />
					<Vertex X="298.5" Y="72" Z="0" />
					<Vertex X="298" Y="71" Z="0" />
					<Vertex X="296.5" Y="71" Z="0" />
					<Vertex X="296" Y="70" Z="0" />
					<Vertex X="290.5" Y="70" Z="0" />
					<Vertex X="290" Y="69" Z="0" />
					<Vertex X="288.5" Y="69" Z="0" />
					<Vertex X="288" Y="68" Z="0" />
					<Vertex X="284.5" Y="68" Z="0" />
					<Vertex X="284" Y="67" Z="0" />
					<Vertex X="282.5" Y="67" Z="0" />
					<Vertex X="282" Y="66" Z="0" />
					<Vertex X="279.5" Y="66" Z="0" />
					<Vertex X="279" Y="65" Z="0" />
					<Vertex X="274.5" Y="65" Z="0" />
					<Vertex X="274" Y="64" Z="0" />
					<Vertex X="261" Y="64" Z="0" />
					<Vertex X="261" Y="77" Z="0" />
					<Vertex X="262" Y="77.5" Z="0" />
					<Vertex X="260.5" Y="78" Z="0" />
					<Vertex X="258" Y="75.5" Z="0" />
					<Vertex X="258" Y="67" Z="0" />
					<Vertex X="252.5" Y="67" Z="0" />
					<Vertex X="252" Y="66" Z="0" />
					<Vertex X="250.5" Y="66" Z="0" />
					<Vertex X="249" Y="64.5" Z="0" />
					<Vertex X="249" Y="62" Z="0" />
					<Vertex X="239.5" Y="62" Z="0" />
					<Vertex X="239" Y="58" Z="0" />
					<Vertex X="238" Y="57" Z="0" />
					<Vertex X="236.5" Y="57" Z="0" />
					<Vertex X="236" Y="56" Z="0" />
					<Vertex X="233.5" Y="56" Z="0" />
					<Vertex X="233" Y="55" Z="0" />
					<Vertex X="231.5" Y="55" Z="0" />
					<Vertex X="231" Y="54" Z="0" />
					<Vertex X="225.5" Y="54" Z="0" />
					<Vertex X="225" Y="53" Z="0" />
					<Vertex X="222.5" Y="53" Z="0" />
					<Vertex X="222" Y="52" Z="0" />
					<Vertex X="217.5" Y="52" Z="0" />
					<Vertex X="217" Y="51" Z="0" />
					<Vertex X="215.5" Y="51" Z="0" />
					<Vertex X="215" Y="50" Z="0" />
					<Vertex X="212.5" Y="50" Z="0" />
					<Vertex X="212" Y="49" Z="0" />
					<Vertex X="209.5" Y="49" Z="0" />
					<Vertex X="209" Y="48" Z="0" />
					<Vertex X="198.5" Y="48" Z="0" />
					<Vertex X="196" Y="45" Z="0" />
					<Vertex X="194.5" Y="45" Z="0" />
					<Vertex X="194" Y="44" Z="0" />
					<Vertex X="187.5" Y="44" Z="0" />
					<Vertex X="187" Y="43" Z="0" />
					<Vertex X="185.5" Y="43" Z="0" />
					<Vertex X="185" Y="42" Z="0" />
					<Vertex X="174" Y="42" Z="0" />
					<Vertex X="173.5" Y="46" Z="0" />
					<Vertex X="173" Y="45" Z="0" />
					<Vertex X="171.5" Y="45" Z="0" />
					<Vertex X="169" Y="42.5" Z="0" />
					<Vertex X="169" Y="37" Z="0" />
					<Vertex X="158" Y="37" Z="0" />
					<Vertex X="157.5" Y="38" Z="0" />
					<Vertex X="152" Y="38" Z="0" />
					<Vertex X="152" Y="43.5" Z="0" />
					<Vertex X="150.5" Y="45" Z="0" />
					<Vertex X="149.5" Y="45" Z="0" />
					<Vertex X="148" Y="43.5" Z="0" />
					<Vertex X="148" Y="41" Z="0" />
					<Vertex X="133" Y="41" Z="0" />
					<Vertex X="133" Y="48.5" Z="0" />
					<Vertex X="132.5" Y="49" Z="0" />
					<Vertex X="130.5" Y="49" Z="0" />
					<Vertex X="130" Y="47" Z="0" />
					<Vertex X="126" Y="46.5" Z="0" />
					<Vertex X="126" Y="41" Z="0" />
					<Vertex X="111" Y="41" Z="0" />
					<Vertex X="110.5" Y="46" Z="0" />
					<Vertex X="110" Y="45.5" Z="0" />
					<Vertex X="110" Y="37" Z="0" />
					<Vertex X="98" Y="37" Z="0" />
				</Vertices>
			</Region>
			<Region Id="2" DisplayId="2" Type="0" Text="" NegativeROA="1" InputRegionId="0" Analyze="1">
				<Attributes />
				<Vertices>
					<Vertex X="81" Y="55.5" Z="0" />
					<Vertex X="82.5" Y="54" Z="0" />
					<Vertex X="85" Y="54.5" Z="0" />
					<Vertex X="84" Y="55" Z="0" />
					<Vertex X="84" Y="61.5" Z="0" />
					<Vertex X="83.5" Y="62" Z="0" />
					<Vertex X="81" Y="61.5" Z="0" />
					<Vertex X="81" Y="55.5" Z="0" />
				</Vertices>
			</Region>
			<Region Id="3" DisplayId="3" Type="0" Text="" NegativeROA="1" InputRegionId="0" Analyze="1">
				<Attributes />
				<Vertices>
					<Vertex X="196" Y="65.5" Z="0" />
					<Vertex X="196.5" Y="65" Z="0" />
					<Vertex X="198" Y="65.5" Z="0" />
					<Vertex X="197.5" Y="66" Z="0" />
					<Vertex X="196" Y="65.5" Z="0" />
				</Vertices>
			</Region>
		</Regions>
		<Plots />
	</Annotation>
	<Annotation Id="2" Name="opaque" Type="4" ReadOnly="0" Visible="1" LineColor="255">
		<Attributes />
		<Regions>
			<RegionAttributeHeaders />
		</Regions>
		<Plots />
	</Annotation>
	<Annotation Id="3" Name="suspect" Type="4" ReadOnly="0" Visible="1" LineColor="65535">
		<Attributes />
		<Regions>
			<RegionAttributeHeaders />
		</Regions>
		<Plots />
	</Annotation>
</Annotations>