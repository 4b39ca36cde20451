<Annotations MicronsPerPixel="8.000000">
	<Annotation Id="1" Name="ink" Type="4" ReadOnly="0" Visible="1" LineColor="65280">
		<Attributes />
		<Regions>
			<RegionAttributeHeaders />
			<Region Id="1" DisplayId="1" Type="0" Text="" NegativeROA="0" InputRegionId="0" Analyze="1">
				<Attributes />
				<Vertices>
					<Vertex X="138" Y="35" Z="0" />
					<Vertex X="139" Y="35.5" Z="0" />
					<Vertex X="138.5" Y="36" Z="0" />
					<Vertex X="114" Y="36" Z="0" />
					<Vertex X="113.5" Y="38" Z="0" />
					<Vertex X="109" Y="38" Z="0" />
					<Vertex X="108.5" Y="40" Z="0" />
					<Vertex X="91" Y="40" Z="0" />
					<Vertex X="90.5" Y="42" Z="0" />
					<Vertex X="78" Y="42" Z="0" />
					<Vertex X="77.5" Y="44" Z="0" />
					<Vertex X="61" Y="44" Z="0" />
					<Vertex X="60.5" Y="46" Z="0" />
					<Vertex X="45" Y="46" Z="0" />
					<Vertex X="44.5" Y="48" Z="0" />
					<Vertex X="31" Y="48" Z="0" />
					<Vertex X="30.5" Y="50" Z="0" />
					<Vertex X="22" Y="50" Z="0" />
					<Vertex X="21.5" Y="52" Z="0" />
					<Vertex X="16" Y="52" Z="0" />
					<Vertex X="16" Y="53" Z="0" />
					<Vertex X="17" Y="53.5" Z="0" />
					<Vertex X="14" Y="54" Z="0" />
					<Vertex X="14" Y="55.5" Z="0" />
					<Vertex X="12" Y="56" Z="0" />
					<Vertex X="12" Y="57.5" Z="0" />
					<Vertex X="10" Y="58" Z="0" />
					<Vertex X="9.5" Y="60" Z="0" />
					<Vertex X="8" Y="60" Z="0" />
					<Vertex X="8" Y="61.5" Z="0" />
					<Vertex X="7" Y="62" Z="0" />
					<Vertex X="7" Y="63.5" Z="0" />
					<Vertex X="6" Y="64" Z="0" />
					<Vertex X="6" Y="67.5" Z="0" />
					<Vertex X="5" Y="68" Z="0" />
					<Vertex X="5" Y="69.5" Z="0" />
					<Vertex X="4" Y="70" Z="0" />
					<Vertex X="4" Y="76" Z="0" />
					<Vertex X="5" Y="76.5" Z="0" />
					<Vertex X="5" Y="78" Z="0" />
					<Vertex X="6" Y="78.5" Z="0" />
					<Vertex X="6" Y="82" Z="0" />
					<Vertex X="7" Y="82.5" Z="0" />
					<Vertex X="8" Y="86" Z="0" />
					<Vertex X="9.5" Y="86" Z="0" />
					<Vertex X="10" Y="88" Z="0" />
					<Vertex X="12" Y="88.5" Z="0" />
					<Vertex X="12" Y="90" Z="0" />
					<Vertex X="14.5" Y="90" Z="0" />
					<Vertex X="16" Y="92" Z="0" />
					<Vertex X="20.5" Y="92" Z="0" />
					<Vertex X="22" Y="94" Z="0" />
					<Vertex X="38" Y="94" Z="0" />
					<Vertex X="38.5" Y="92" Z="0" />
					<Vertex X="40" Y="94" Z="0" />
					<Vertex X="46" Y="94" Z="0" />
					<Vertex X="46.5" Y="92" Z="0" />
					<Vertex X="54" Y="92" Z="0" />
					<Vertex X="54.5" Y="90" Z="0" />
					<Vertex X="68" Y="90" Z="0" />
					<Vertex X="68.5" Y="88" Z="0" />
					<Vertex X="78" Y="88" Z="0" />
					<Vertex X="78.5" Y="86" Z="0" />
					<Vertex X="91" Y="86" Z="0" />
					<Vertex X="91.5" Y="84" Z="0" />
					<Vertex X="110" Y="84" Z="0" />
					<Vertex X="110.5" Y="82" Z="0" />
					<Vertex X="124" Y="82" Z="0" />
					<Vertex X="124.5" Y="80" Z="0" />
					<Vertex X="144" Y="80" Z="0" />
					<Vertex X="144.5" Y="78" Z="0" />
					<Vertex X="163.5" Y="78" Z="0" />
					<Vertex X="165" Y="80" Z="0" />
					<Vertex X="171.5" Y="80" Z="0" />
					<Vertex X="172" Y="82" Z="0" />
					<Vertex X="179.5" Y="82" Z="0" />
					<Vertex X="180" Y="84" Z="0" />
					<Vertex X="185.5" Y="84" Z="0" />
					<Vertex X="186" Y="86" Z="0" />
					<Vertex X="193.5" Y="86" Z="0" />
					<Vertex X="194" Y="88" Z="0" />
					<Vertex X="199.5" Y="88" Z="0" />
					<Vertex X="200" Y="90" Z="0" />
					<Vertex X="207.5" Y="90" Z="0" />
					<Vertex X="208" Y="92" Z="0" />
					<Vertex X="213.5" Y="92" Z="0" />
					<Vertex X="214" Y="94" Z="0" />
					<Vertex X="219.5" Y="94" Z="0" />
					<Vertex X="220" Y="96" Z="0" />
					<Vertex X="225.5" Y="96" Z="0" />
					<Vertex X="226" Y="98" Z="0" />
					<Vertex X="231.5" Y="98" Z="0" />
					<Vertex X="232" Y="100" Z="0" />
					<Vertex X="237.5" Y="100" Z="0" />
					<Vertex X="238" Y="102" Z="0" />
					<Vertex X="243.5" Y="102" Z="0" />
					<Vertex X="245" Y="104" Z="0" />
					<Vertex X="251.5" Y="104" Z="0" />
					<Vertex X="252" Y="106" Z="0" />
					<Vertex X="257.5" Y="106" Z="0" />
					<Vertex X="258" Y="108" Z="0" />
					<Vertex X="261.5" Y="108" Z="0" />
					<Vertex X="262" Y="110" Z="0" />
					<Vertex X="267.5" Y="110" Z="0" />
					<Vertex X="268" Y="112" Z="0" />
					<Vertex X="271.5" Y="112" Z="0" />
					<Vertex X="272" Y="114" Z="0" />
					<Vertex X="274" Y="114.5" Z="0" />
					<Vertex X="274" Y="116" Z="0" />
					<Vertex X="285.5" Y="116" Z="0" />
					<Vertex X="286" Y="118" Z="0" />
					<Vertex X="302" Y="118" Z="0" />
					<Vertex X="302.5" Y="116" Z="0" />
					<Vertex X="306" Y="116" Z="0" />
					<Vertex X="306" Y="114.5" Z="0" />
					<Vertex X="308" Y="114" Z="0" />
					<Vertex X="308" Y="112.5" Z="0" />
					<Vertex X="310" Y="112" Z="0" />
					<Vertex X="310" Y="110.5" Z="0" />
					<Vertex X="312" Y="110" Z="0" />
					<Vertex X="312.5" Y="108" Z="0" />
					<Vertex X="314" Y="108" Z="0" />
					<Vertex X="314" Y="104.5" Z="0" />
					<Vertex X="316" Y="104" Z="0" />
					<Vertex X="316" Y="88" Z="0" />
					<Vertex X="314" Y="87.5" Z="0" />
					<Vertex X="314" Y="84" Z="0" />
					<Vertex X="312.5" Y="84" Z="0" />
					<Vertex X="312" Y="82" Z="0" />
					<Vertex X="310.5" Y="82" Z="0" />
					<Vertex X="310" Y="80" Z="0" />
					<Vertex X="308.5" Y="80" Z="0" />
					<Vertex X="308" Y="78" Z="0" />
					<Vertex X="306" Y="77.5" Z="0" />
					<Vertex X="306" Y="76" Z="0" />
					<Vertex X="305" Y="76" Z="0" />
					<Vertex X="304.5" Y="78" Z="0" />
					<Vertex X="304" Y="76" Z="0" />
					<Vertex X="302.5" Y="76" Z="0" />
					<Vertex X="302" Y="75" Z="0" />
					<Vertex X="301" Y="75" Z="0" />
					<Vertex X="300.5" Y="76" Z="0" />
					<Vertex X="300" Y="74" Z="0" />
					<Vertex X="296.5" Y="74" Z="0" />
					<Vertex X="296" Y="73" Z="0" />
					<Vertex X="295" Y="73" Z="0" />
					<Vertex X="294.5" Y="74" Z="0" />
					<Vertex X="294" Y="72" Z="0" />
					<Vertex X="290.5" Y="72" Z="0" />
					<Vertex X="290" Y="70" Z="0" />
					<Vertex X="284.5" Y="70" Z="0" />
					<Vertex X="284" Y="69" Z="0" />
					<Vertex X="283" Y="69" Z="0" />
					<Vertex X="282.5" Y="70" Z="0" />
					<Vertex X="282" Y="68" Z="0" />
					<Vertex X="276.5" Y="68" Z="0" />
					<Vertex X="276" Y="66" Z="0" />
					<Vertex X="270.5" Y="66" Z="0" />
					<Vertex X="270" Y="64" Z="0" />
					<Vertex X="269" Y="64" Z="0" />
					<Vertex X="268.5" Y="66" Z="0" />
					<Vertex X="268" Y="64" Z="0" />
					<Vertex X="262.5" Y="64" Z="0" />
					<Vertex X="262" Y="62" Z="0" />
					<Vertex X="258.5" Y="62" Z="0" />
					<Vertex X="258" Y="60" Z="0" />
					<Vertex X="248.5" Y="60" Z="0" />
					<Vertex X="247" Y="58" Z="0" />
					<Vertex X="238.5" Y="58" Z="0" />
					<Vertex X="238" Y="57.5" Z="0" />
					<Vertex X="239" Y="57" Z="0" />
					<Vertex X="239" Y="56" Z="0" />
					<Vertex X="234.5" Y="56" Z="0" />
					<Vertex X="233" Y="54" Z="0" />
					<Vertex X="228.5" Y="54" Z="0" />
					<Vertex X="227" Y="52" Z="0" />
					<Vertex X="222.5" Y="52" Z="0" />
					<Vertex X="222" Y="50" Z="0" />
					<Vertex X="214.5" Y="50" Z="0" />
					<Vertex X="214" Y="48" Z="0" />
					<Vertex X="208.5" Y="48" Z="0" />
					<Vertex X="208" Y="46" Z="0" />
					<Vertex X="201.5" Y="46" Z="0" />
					<Vertex X="201" Y="44" Z="0" />
					<Vertex X="194.5" Y="44" Z="0" />
					<Vertex X="194" Y="42" Z="0" />
					<Vertex X="188.5" Y="42" Z="0" />
					<Vertex X="188" Y="40" Z="0" />
					<Vertex X="183.5" Y="40" Z="0" />
					<Vertex X="183" Y="38" Z="0" />
					<Vertex X="176.5" Y="38" Z="0" />
					<Vertex X="176" Y="36" Z="0" />
					<Vertex X="166.5" Y="36" Z="0" />
					<Vertex X="166" Y="34" Z="0" />
					<Vertex X="140" Y="34" Z="0" />
					<Vertex X="139.5" Y="35" Z="0" />
					<Vertex X="139" Y="34" Z="0" />
					<Vertex X="138" Y="34" Z="0" />
					<Vertex X="138" Y="35" Z="0" />
				</Vertices>
			</Region>
			<Region Id="2" DisplayId="2" Type="0" Text="" NegativeROA="1" InputRegionId="0" Analyze="1">
				<Attributes />
				<Vertices>
					<Vertex X="288.5" Y="71" Z="0" />
					<Vertex X="289" Y="71.5" Z="0" />
					<Vertex X="288.5" Y="72" Z="0" />
					<Vertex X="288" Y="71.5" Z="0" />
					<Vertex X="288.5" Y="71" Z="0" />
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